// Reads what was published, and what the evidence on it adds up to. A `build` is a builds.id, and a
// `build_id` the hash that modules carry.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "hive/core/build_index.h"
#include "hive/store/database.h"
#include "proto/symbols.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

// With a `build_id` of zero, the build that was published last. NotFound if there is none.
absl::StatusOr<int64_t> FindBuild(Database& database, int64_t project, uint64_t build_id);

// Every candidate that has evidence.
absl::StatusOr<BuildTally> LoadTally(Database& database, int64_t build);

// The executions, and these candidates only.
absl::StatusOr<BuildTally> LoadTally(Database& database, int64_t build,
                                     const std::vector<uint64_t>& candidates);

// Brings `tally` from `revision` up to date, reading only what changed. Both start empty.
absl::Status UpdateTally(Database& database, int64_t build, int64_t& revision, BuildTally& tally);

// NotFound if the file was not published, or has been deleted.
absl::StatusOr<std::string> LoadSource(Database& database, int64_t build, std::string_view path);

// Keeps the large parts of recently used builds in memory. Thread-safe; do not call it inside a
// transaction.
class BuildCache {
 public:
  explicit BuildCache(Database& database) : database_(database) {}

  absl::StatusOr<std::shared_ptr<const BuildIndex>> Index(int64_t build);
  absl::StatusOr<std::shared_ptr<const std::vector<SymbolTable>>> Symbols(int64_t build);

 private:
  struct Entry {
    std::shared_ptr<const BuildIndex> index;
    std::shared_ptr<const std::vector<SymbolTable>> symbols;
    size_t index_bytes = 0;
    size_t symbol_bytes = 0;
    uint64_t last_used = 0;
  };

  Entry Find(int64_t build) ABSL_LOCKS_EXCLUDED(mutex_);
  void Keep(int64_t build, Entry entry) ABSL_LOCKS_EXCLUDED(mutex_);

  Database& database_;
  // Callers who miss together wait for one load, and do not each hold a copy.
  absl::Mutex loading_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  absl::flat_hash_map<int64_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t clock_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace racehive
