#pragma once

#include <sys/types.h>

#include <vector>

#include "absl/time/time.h"

namespace racehive {

// Tells when programs that the agent must leave running can no longer move. While they use the CPU,
// it costs one reading of their clocks each second. Thread-compatible.
class DeadlockWatch {
 public:
  // True once, when the processes have used no CPU for two seconds, and every thread of theirs and
  // of their children waits with no timeout.
  bool Notice(const std::vector<pid_t>& processes, absl::Time now);

 private:
  absl::Time last_look_ = absl::InfinitePast();
  absl::Duration last_cpu_;
  int quiet_looks_ = 0;
};

}  // namespace racehive
