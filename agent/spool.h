#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/evidence.pb.h"

namespace racehive {

// A spool file is a magic number with the version, a CRC-32C, and a serialized `Evidence`.
std::string EncodeSpoolFile(std::string_view evidence);
absl::StatusOr<std::string> DecodeSpoolFile(std::string_view contents);

// Reports that wait for the hive, one file each, and copies of the last few that it answered. What
// cannot be written is kept in memory. Several processes may share the folder: at worst they send a
// report twice. Thread-compatible.
class Spool {
 public:
  enum class Shelf : uint8_t { kWaiting, kSent, kRefused };

  struct Limits {
    size_t reports = 0;
    size_t bytes = 0;
  };

  struct Item {
    std::string name;
    // A serialized `Evidence`.
    std::string evidence;
  };

  static constexpr Limits kWaitingLimits = {2000, size_t{16} << 20};
  static constexpr Limits kHistoryLimits = {100, size_t{2} << 20};

  // With an empty `folder`, nothing is written.
  explicit Spool(std::filesystem::path folder, Limits limits = kWaitingLimits);

  // Gives the report an id, and splits one that the hive would find too large. A full spool drops
  // its oldest reports, and proofs and crashes only when nothing else is left.
  void Add(Evidence evidence);

  // What to send next, proofs first: as much as one upload may hold.
  std::vector<Item> NextUpload(size_t most = SIZE_MAX);

  // Moves reports that the hive has answered from waiting to `shelf`.
  void Settle(const std::vector<Item>& items, Shelf shelf);

  // Oldest first.
  std::vector<Item> List(Shelf shelf);

  // How many reports were dropped for room, or found damaged, since the last call.
  uint64_t TakeDropped();

 private:
  struct Entry;

  std::filesystem::path FolderOf(Shelf shelf) const;
  std::vector<Entry> Scan(Shelf shelf) const;
  absl::StatusOr<std::string> Load(Shelf shelf, const std::string& name);
  void Store(const Evidence& evidence);
  void Remove(Shelf shelf, const std::string& name);
  // Returns how many it removed.
  size_t Trim(Shelf shelf, Limits limits);

  const std::filesystem::path folder_;
  const Limits limits_;
  // Waiting reports that are in no file, by name.
  std::map<std::string, std::string> unwritten_;
  // Files that are done with, in a folder that is read-only.
  std::set<std::string> undeletable_;
  uint64_t dropped_ = 0;
};

}  // namespace racehive
