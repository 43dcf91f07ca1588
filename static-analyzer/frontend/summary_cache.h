#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "proto/summary.pb.h"

namespace racehive::frontend {

// Summaries from earlier runs. One is used only while every file that it was made from is
// unchanged. A cache that cannot be read or written only costs time. Thread-safe, and safe across
// processes.
class SummaryCache {
 public:
  // With an empty path, nothing is kept. Removes the entries that have long been unused.
  explicit SummaryCache(std::filesystem::path folder);

  // Under XDG_CACHE_HOME, or else the home folder. Empty if there is neither.
  static std::filesystem::path DefaultFolder();

  // `key` must cover all that a summary depends on, except the files read and this executable.
  std::optional<summary::Unit> Find(uint64_t key);
  void Keep(uint64_t key, const summary::Unit& unit) const;

 private:
  std::filesystem::path PathOf(uint64_t key) const;
  bool IsCurrent(const summary::FileRead& file);

  const std::filesystem::path folder_;
  uint64_t executable_ = 0;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, uint64_t> fingerprints_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace racehive::frontend
