#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace racehive {

// Joining an agent costs a process more than a short one earns. So while the budget is spent, only
// a random few of a stream of short processes join, and each earns for those that stayed away.
class Admission {
 public:
  // `share` is the budget's.
  explicit Admission(double share) : share_(share) {}

  // Takes note of a process that was admitted as one in `stands_for`, and has ended. Returns the
  // CPU time that the others are estimated to have used.
  absl::Duration Ended(absl::Duration cpu, uint32_t stands_for);

  // Forgets the past a little, and returns how many processes there should be for each that joins.
  uint32_t OneIn(absl::Duration elapsed);

 private:
  double share_;
  double recent_processes_ = 0;
  absl::Duration recent_cpu_;
};

}  // namespace racehive
