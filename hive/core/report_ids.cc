#include "hive/core/report_ids.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/fingerprint.h"

namespace racehive {
namespace {

// Reformatting a line does not rename it.
uint64_t TextFingerprint(std::string_view text) {
  std::string dense(text);
  std::erase_if(dense, absl::ascii_isspace);
  return Fingerprint(dense);
}

}  // namespace

std::string FormatId(uint64_t id) { return absl::StrFormat("%016x", id); }

std::optional<uint64_t> ParseId(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const char* const end = text.end();
  uint64_t id = 0;
  if (text.size() != 16 || std::from_chars(text.begin(), end, id, 16).ptr != end) {
    return std::nullopt;
  }
  return id;
}

std::string StableFunctionName(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char c : function) {
    const bool in_operator = name.ends_with("operator") || name.ends_with("operator<");
    if (c == '<' && !in_operator) {
      ++depth;
    } else if (c == '>' && depth > 0) {
      --depth;
    } else if (depth == 0) {
      const bool numbers_lambda = name.ends_with("$_") || name.ends_with("'lambda");
      if (!(numbers_lambda && absl::ascii_isdigit(c))) name += c;
    }
  }
  return name;
}

LineNames::LineNames(const CandidateList& list) {
  struct Parts {
    std::string function;
    std::string_view text;
  };
  std::map<std::pair<std::string_view, uint32_t>, Parts> in_order;
  for (const Site& site : list.sites()) {
    for (const Place& place : site.places()) {
      std::string function = StableFunctionName(place.function());
      const auto [line, added] = in_order.try_emplace({place.file(), place.line()});
      Parts& parts = line->second;
      if (added || function < parts.function) parts.function = std::move(function);
      parts.text = place.text();
    }
  }
  absl::flat_hash_map<uint64_t, uint64_t> equal_lines;
  for (const auto& [key, parts] : in_order) {
    const uint64_t name = Combine(Fingerprint(parts.function), TextFingerprint(parts.text));
    lines_[key] = {.text = parts.text, .name = Combine(name, equal_lines[name]++)};
  }
}

uint64_t LineNames::RaceId(const Place& one, const Place& other) const {
  const uint64_t a = Name(one);
  const uint64_t b = Name(other);
  return Combine(std::min(a, b), std::max(a, b));
}

uint64_t LineNames::ViolationId(const Place& access) const {
  return Combine(Fingerprint("violation"), Name(access));
}

std::string_view LineNames::Text(const Place& place) const {
  const auto found = lines_.find({place.file(), place.line()});
  return found == lines_.end() ? std::string_view() : found->second.text;
}

uint64_t LineNames::Name(const Place& place) const {
  const auto found = lines_.find({place.file(), place.line()});
  if (found != lines_.end()) return found->second.name;
  // Only a stack knows this line, so its number is all that tells it from its neighbours.
  return Combine(Fingerprint(place.file()), place.line());
}

}  // namespace racehive
