// A candidates file is a header and six sections, each of which starts with its size in bytes:
//
//   magic, version, build id, fingerprint of the body
//   root, user models      text
//   facts                  (id, bits), sorted
//   units                  (unit, 1), sorted
//   definitions            (function id, unit), sorted
//   body                   a CandidateList
//
// Every number is a little-endian 64-bit word.
#include "static-analyzer/probe_table.h"

#include <bit>
#include <cstring>

#include "base/fingerprint.h"

namespace racehive {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "RACEHIVE";
constexpr uint64_t kVersion = 1;
constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kEntry = 2 * kWord;
constexpr size_t kHeader = kMagic.size() + 3 * kWord;

uint64_t WordAt(std::string_view bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, kWord);
  return word;
}

void AppendWord(std::string& out, uint64_t word) {
  out.append(reinterpret_cast<const char*>(&word), kWord);
}

void AppendSection(std::string& out, std::string_view section) {
  AppendWord(out, section.size());
  out.append(section);
}

void AppendSection(std::string& out, const std::map<uint64_t, uint64_t>& entries) {
  AppendWord(out, entries.size() * kEntry);
  for (const auto& [key, value] : entries) {
    AppendWord(out, key);
    AppendWord(out, value);
  }
}

bool TakeSection(std::string_view& rest, std::string_view& section) {
  if (rest.size() < kWord || WordAt(rest, 0) > rest.size() - kWord) return false;
  section = rest.substr(kWord, WordAt(rest, 0));
  rest.remove_prefix(kWord + section.size());
  return true;
}

uint64_t ValueOrZero(std::string_view entries, uint64_t key) {
  size_t low = 0;
  size_t high = entries.size() / kEntry;
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    const uint64_t found = WordAt(entries, middle * kEntry);
    if (found == key) return WordAt(entries, middle * kEntry + kWord);
    if (found < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 0;
}

}  // namespace

std::optional<ProbeTable> ProbeTable::Open(std::string_view file, std::string& error) {
  if (file.size() < kHeader || !file.starts_with(kMagic)) {
    error = "not a candidates file; `racehive analyze` writes one";
    return std::nullopt;
  }
  if (WordAt(file, kMagic.size()) != kVersion) {
    error = "the candidates file is from another version of Racehive; run `racehive analyze` again";
    return std::nullopt;
  }
  ProbeTable table;
  table.build_id_ = WordAt(file, kMagic.size() + kWord);
  table.body_fingerprint_ = WordAt(file, kMagic.size() + 2 * kWord);
  file.remove_prefix(kHeader);
  if (TakeSection(file, table.root_) && TakeSection(file, table.user_models_) &&
      TakeSection(file, table.facts_) && TakeSection(file, table.units_) &&
      TakeSection(file, table.definitions_) && TakeSection(file, table.body_) && file.empty()) {
    return table;
  }
  error = "the candidates file is damaged; run `racehive analyze` again";
  return std::nullopt;
}

uint64_t ProbeTable::build_id() const { return build_id_; }
std::string_view ProbeTable::root() const { return root_; }
std::string_view ProbeTable::user_models() const { return user_models_; }

uint64_t ProbeTable::Facts(uint64_t id) const { return ValueOrZero(facts_, id); }
bool ProbeTable::HasUnit(uint64_t unit) const { return ValueOrZero(units_, unit) != 0; }

uint64_t ProbeTable::DefiningUnit(uint64_t function_id) const {
  return ValueOrZero(definitions_, function_id);
}

std::optional<std::string_view> ProbeTable::CheckedBody() const {
  if (Fingerprint(body_) != body_fingerprint_) return std::nullopt;
  return body_;
}

std::string EncodeProbeTable(uint64_t build_id, std::string_view root,
                             const ProbeTableContents& contents, std::string_view body) {
  std::string out(kMagic);
  AppendWord(out, kVersion);
  AppendWord(out, build_id);
  AppendWord(out, Fingerprint(body));
  AppendSection(out, root);
  AppendSection(out, contents.user_models);
  AppendSection(out, contents.facts);
  std::map<uint64_t, uint64_t> units;
  for (const uint64_t unit : contents.units) units.emplace_hint(units.end(), unit, 1);
  AppendSection(out, units);
  AppendSection(out, contents.defining_units);
  AppendSection(out, body);
  return out;
}

}  // namespace racehive
