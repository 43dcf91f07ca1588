// Turns stored reports into tallies and verdicts. Any replica may do it: they take turns on each
// build.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "hive/core/build_index.h"
#include "hive/store/database.h"

namespace racehive {

struct DueBuild {
  int64_t build = 0;
  // Of the reports that are not yet counted.
  int64_t bytes = 0;
};

// The builds that have new or withdrawn evidence.
absl::StatusOr<std::vector<DueBuild>> ListDueBuilds(Database& database);

enum class FoldEffort {
  // A little, and nothing if another fold is under way or evidence was withdrawn.
  kQuick,
  // Every withdrawal, and a share of the reports that leaves other builds their turn.
  kShare,
  // Everything that was committed before the call.
  kAll,
};

// `index` is the build's candidate list.
absl::Status FoldBuild(Database& database, int64_t build, const BuildIndex& index,
                       FoldEffort effort = FoldEffort::kAll);

// The builds that hold counted reports from before `cutoff`.
absl::StatusOr<std::vector<int64_t>> ListExpiringBuilds(Database& database, absl::Time cutoff);

// Replaces the oldest few of those reports with one tally for each tester. No verdict changes, now
// or after a withdrawal.
absl::Status ExpireReports(Database& database, int64_t build, const BuildIndex& index,
                           absl::Time cutoff);

}  // namespace racehive
