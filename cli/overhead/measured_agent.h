#pragma once

#include <sys/types.h>

#include <memory>

#include "absl/status/statusor.h"
#include "cli/overhead/timed_run.h"
#include "proto/candidates.pb.h"

namespace racehive {

// An agent whose CPU time counts as that of the programs that it serves.
class MeasuredAgent {
 public:
  // An agent in this process, at the default budget with its starting balance spent. It plans as a
  // hive would.
  static absl::StatusOr<std::unique_ptr<MeasuredAgent>> Local(CandidateList list);
  // A `racehive agent` that is already running.
  static absl::StatusOr<std::unique_ptr<MeasuredAgent>> Resident(pid_t pid);

  virtual ~MeasuredAgent() = default;
  virtual absl::StatusOr<TimedRun> Serve(TimedRunOptions options) = 0;
};

}  // namespace racehive
