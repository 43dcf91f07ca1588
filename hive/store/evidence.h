// Stores reports durably, and exactly once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "hive/store/database.h"

namespace racehive {

inline constexpr size_t kReportIdBytes = 16;

struct IncomingReport {
  // Of `kReportIdBytes`.
  std::string id;
  int64_t project = 0;
  uint64_t build_id = 0;
  uint64_t tester = 0;
  int64_t token = 0;
  // A serialized `Evidence`, which the caller keeps alive.
  std::string_view evidence;
};

// Stores in one transaction the reports whose ids are new. They count once their build is folded.
absl::Status StoreReports(Database& database, std::span<const IncomingReport> reports);

// Lets concurrent callers share a commit. Thread-safe.
class GroupCommitter {
 public:
  // What may wait for the next commit.
  struct Room {
    size_t callers = 96;
    size_t bytes = size_t{16} << 20;
  };

  GroupCommitter(Database& database, Room room) : database_(database), room_(room) {}

  // As `StoreReports`. ResourceExhausted, at once, when there is no room to wait.
  absl::Status Store(std::span<const IncomingReport> reports);

 private:
  struct Caller;

  void CommitWaiting() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Database& database_;
  const Room room_;
  absl::Mutex mutex_;
  std::vector<Caller*> waiting_ ABSL_GUARDED_BY(mutex_);
  size_t waiting_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool committing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time next_commit_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace racehive
