#include "hive/server/upkeep.h"

#include <vector>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "hive/store/fold.h"

namespace racehive {
namespace {

// A fold rewrites each candidate that it touches, so fewer and larger folds cost less.
constexpr absl::Duration kFoldInterval = absl::Seconds(1);
constexpr absl::Duration kExpiryInterval = absl::Minutes(1);

}  // namespace

Upkeep::Upkeep(Database& database, BuildCache& builds, Metrics& metrics, absl::Duration retention)
    : database_(database),
      builds_(builds),
      metrics_(metrics),
      retention_(retention),
      thread_(&Upkeep::Run, this) {}

Upkeep::~Upkeep() {
  stop_.Notify();
  thread_.join();
}

void Upkeep::Run() {
  absl::Status last;
  for (absl::Time next = absl::Now(); !stop_.WaitForNotificationWithDeadline(next);) {
    next = absl::Now() + kFoldInterval;
    absl::Status status = Fold();
    status.Update(Expire());
    if (status != last) {
      LOG_IF(WARNING, !status.ok()) << "cannot update the verdicts: " << status.message();
      LOG_IF(INFO, status.ok()) << "updating the verdicts again";
    }
    last = status;
  }
}

absl::Status Upkeep::Fold() {
  RH_ASSIGN_OR_RETURN(const std::vector<DueBuild> due, ListDueBuilds(database_));
  int64_t backlog = 0;
  for (const DueBuild& build : due) backlog += build.bytes;
  backlog_.store(backlog, std::memory_order_relaxed);
  metrics_.SetBacklog(backlog);
  // One build's failure must not hold up the others.
  absl::Status status;
  for (const DueBuild& build : due) {
    const auto index = builds_.Index(build.build);
    status.Update(index.ok() ? FoldBuild(database_, build.build, **index, FoldEffort::kShare)
                             : index.status());
  }
  return status;
}

absl::Status Upkeep::Expire() {
  if (absl::Now() < next_expiry_) return absl::OkStatus();
  const absl::Time cutoff = absl::Now() - retention_;
  RH_ASSIGN_OR_RETURN(const std::vector<int64_t> expiring, ListExpiringBuilds(database_, cutoff));
  if (expiring.empty()) next_expiry_ = absl::Now() + kExpiryInterval;
  for (const int64_t build : expiring) {
    RH_ASSIGN_OR_RETURN(const auto index, builds_.Index(build));
    RH_RETURN_IF_ERROR(ExpireReports(database_, build, *index, cutoff));
  }
  return absl::OkStatus();
}

}  // namespace racehive
