#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "hive/server/metrics.h"
#include "hive/store/builds.h"
#include "hive/store/database.h"

namespace racehive {

// A thread that folds new evidence into the verdicts, and expires old evidence.
class Upkeep {
 public:
  Upkeep(Database& database, BuildCache& builds, Metrics& metrics, absl::Duration retention);
  ~Upkeep();

  // Bytes of reports that were waiting when it last looked.
  int64_t backlog() const { return backlog_.load(std::memory_order_relaxed); }

 private:
  void Run();
  absl::Status Fold();
  absl::Status Expire();

  Database& database_;
  BuildCache& builds_;
  Metrics& metrics_;
  const absl::Duration retention_;
  std::atomic<int64_t> backlog_ = 0;
  absl::Time next_expiry_ = absl::InfinitePast();
  absl::Notification stop_;
  std::thread thread_;
};

}  // namespace racehive
