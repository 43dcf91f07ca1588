#include "agent/spool.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/identifiers.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "proto/hive.pb.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "RHSPOOL1";
constexpr size_t kChecksumDigits = 8;

std::string Checksum(std::string_view data) {
  return absl::StrFormat("%08x", static_cast<uint32_t>(absl::ComputeCrc32c(data)));
}

// A crash after steering is what stops others from being steered into it.
bool IsPrecious(const Evidence& evidence) {
  const bool failed = evidence.exit() == EXIT_CRASH || evidence.exit() == EXIT_HANG;
  return (failed && evidence.steered()) ||
         std::ranges::any_of(evidence.observations(),
                             [](const Observation& seen) { return !seen.races().empty(); });
}

// Moves half of the observations to a report that counts no execution. The steered ones stay, as
// far as they can, with the exit that they may have caused.
Evidence SplitOff(Evidence& evidence) {
  auto& observations = *evidence.mutable_observations();
  std::stable_partition(observations.pointer_begin(), observations.pointer_end(),
                        [](const Observation* seen) { return !seen->pauses().empty(); });
  Evidence rest;
  rest.set_build_id(evidence.build_id());
  *rest.mutable_platform() = evidence.platform();
  for (const int keep = observations.size() / 2; observations.size() > keep;) {
    rest.mutable_observations()->AddAllocated(observations.ReleaseLast());
  }
  return rest;
}

}  // namespace

std::string EncodeSpoolFile(std::string_view evidence) {
  return absl::StrCat(kMagic, Checksum(evidence), evidence);
}

absl::StatusOr<std::string> DecodeSpoolFile(std::string_view contents) {
  if (!absl::ConsumePrefix(&contents, kMagic) || contents.size() < kChecksumDigits) {
    return absl::DataLossError("not a spool file of this version");
  }
  const std::string_view evidence = contents.substr(kChecksumDigits);
  if (evidence.size() > MAX_REPORT_BYTES || !contents.starts_with(Checksum(evidence))) {
    return absl::DataLossError("a damaged spool file");
  }
  return std::string(evidence);
}

// A file is named ID.SIZE.proof or ID.SIZE.plain, so that keeping the bound opens no file.
struct Spool::Entry {
  std::string name;
  size_t size = 0;
  bool precious = false;

  static std::optional<Entry> Named(const std::string& name) {
    const std::vector<std::string_view> parts = absl::StrSplit(name, '.');
    uint32_t size = 0;
    if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &size) || size > MAX_REPORT_BYTES) {
      return std::nullopt;
    }
    return Entry{name, size, parts[2] == "proof"};
  }
};

Spool::Spool(fs::path folder, Limits limits) : folder_(std::move(folder)), limits_(limits) {}

fs::path Spool::FolderOf(Shelf shelf) const {
  constexpr const char* kNames[] = {"waiting", "sent", "refused"};
  return folder_ / kNames[static_cast<int>(shelf)];
}

std::vector<Spool::Entry> Spool::Scan(Shelf shelf) const {
  std::vector<Entry> entries;
  std::error_code error;
  if (!folder_.empty()) {
    for (fs::directory_iterator file(FolderOf(shelf), error), end; !error && file != end;
         file.increment(error)) {
      std::error_code ignored;
      if (std::optional<Entry> entry = Entry::Named(file->path().filename())) {
        if (!undeletable_.contains(entry->name)) entries.push_back(*std::move(entry));
      } else if (file->last_write_time(ignored) <
                 fs::file_time_type::clock::now() - std::chrono::hours(1)) {
        // The draft of an agent that was killed.
        fs::remove(file->path(), ignored);
      }
    }
  }
  if (shelf == Shelf::kWaiting) {
    for (const auto& [name, evidence] : unwritten_) {
      if (std::optional<Entry> entry = Entry::Named(name)) entries.push_back(*std::move(entry));
    }
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

void Spool::Add(Evidence evidence) {
  evidence.set_id(NewReportId());
  while (evidence.ByteSizeLong() > MAX_REPORT_BYTES && evidence.observations_size() > 1) {
    Add(SplitOff(evidence));
  }
  if (evidence.ByteSizeLong() > MAX_REPORT_BYTES) {
    ++dropped_;
    return;
  }
  Store(evidence);
  dropped_ += Trim(Shelf::kWaiting, limits_);
}

void Spool::Store(const Evidence& evidence) {
  std::string bytes = evidence.SerializeAsString();
  const bool precious = IsPrecious(evidence);
  const std::string name = absl::StrCat(absl::BytesToHexString(evidence.id()), ".", bytes.size(),
                                        precious ? ".proof" : ".plain");
  if (!folder_.empty()) {
    const auto write = [&] {
      RH_RETURN_IF_ERROR(CreatePrivateFolder(FolderOf(Shelf::kWaiting)));
      return WriteFile(FolderOf(Shelf::kWaiting) / name, EncodeSpoolFile(bytes), 0600);
    };
    absl::Status written = write();
    if (precious && absl::IsResourceExhausted(written)) {
      // The disk is full: a proof takes the place of whatever matters less.
      Trim(Shelf::kSent, {});
      Trim(Shelf::kRefused, {});
      for (const Entry& entry : Scan(Shelf::kWaiting)) {
        if (entry.precious || unwritten_.contains(entry.name)) continue;
        if ((written = write()).ok()) return;
        if (auto other = Load(Shelf::kWaiting, entry.name); other.ok()) {
          Remove(Shelf::kWaiting, entry.name);
          unwritten_[entry.name] = *std::move(other);
        }
      }
      written = write();
    }
    if (written.ok()) return;
  }
  unwritten_[name] = std::move(bytes);
}

void Spool::Remove(Shelf shelf, const std::string& name) {
  if (shelf == Shelf::kWaiting && unwritten_.erase(name) > 0) return;
  std::error_code error;
  if (!folder_.empty()) fs::remove_all(FolderOf(shelf) / name, error);
  if (error && shelf == Shelf::kWaiting) undeletable_.insert(name);
}

size_t Spool::Trim(Shelf shelf, Limits limits) {
  std::vector<Entry> entries = Scan(shelf);
  if (shelf == Shelf::kWaiting) std::ranges::stable_sort(entries, {}, &Entry::precious);
  size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.size;
  size_t removed = 0;
  for (; entries.size() - removed > limits.reports || bytes > limits.bytes; ++removed) {
    Remove(shelf, entries[removed].name);
    bytes -= entries[removed].size;
  }
  return removed;
}

absl::StatusOr<std::string> Spool::Load(Shelf shelf, const std::string& name) {
  if (const auto kept = unwritten_.find(name); kept != unwritten_.end()) return kept->second;
  RH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(FolderOf(shelf) / name));
  return DecodeSpoolFile(contents);
}

std::vector<Spool::Item> Spool::NextUpload(size_t most) {
  std::vector<Entry> entries = Scan(Shelf::kWaiting);
  std::ranges::stable_sort(entries, std::greater(), &Entry::precious);
  std::vector<Item> items;
  size_t bytes = 0;
  for (const Entry& entry : entries) {
    if (items.size() == std::min<size_t>(most, MAX_REPORTS_PER_UPLOAD)) break;
    absl::StatusOr<std::string> evidence = Load(Shelf::kWaiting, entry.name);
    if (absl::IsDataLoss(evidence.status())) {
      Remove(Shelf::kWaiting, entry.name);
      ++dropped_;
    }
    if (!evidence.ok()) continue;
    bytes += evidence->size();
    if (bytes > MAX_PAYLOAD_BYTES) break;
    items.push_back({entry.name, *std::move(evidence)});
  }
  return items;
}

void Spool::Settle(const std::vector<Item>& items, Shelf shelf) {
  if (items.empty()) return;
  const bool has_shelf = !folder_.empty() && CreatePrivateFolder(FolderOf(shelf)).ok();
  for (const Item& item : items) {
    std::error_code ignored;
    if (has_shelf) {
      fs::rename(FolderOf(Shelf::kWaiting) / item.name, FolderOf(shelf) / item.name, ignored);
    }
    Remove(Shelf::kWaiting, item.name);
  }
  Trim(shelf, kHistoryLimits);
}

std::vector<Spool::Item> Spool::List(Shelf shelf) {
  std::vector<Item> items;
  for (const Entry& entry : Scan(shelf)) {
    absl::StatusOr<std::string> evidence = Load(shelf, entry.name);
    if (evidence.ok()) items.push_back({entry.name, *std::move(evidence)});
  }
  return items;
}

uint64_t Spool::TakeDropped() { return std::exchange(dropped_, 0); }

}  // namespace racehive
