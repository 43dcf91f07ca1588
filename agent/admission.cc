#include "agent/admission.h"

#include <algorithm>
#include <cmath>

namespace racehive {
namespace {

// Mapping the control file and the state, touching their pages, and unmapping them.
constexpr absl::Duration kJoinCost = absl::Microseconds(500);
// The part of the earnings that joining may take.
constexpr double kShareForJoining = 0.25;
constexpr absl::Duration kHalfLife = absl::Seconds(2);
// A few short commands must not shut out a server that starts after them.
constexpr double kStream = 20;
constexpr uint32_t kRarest = 1000;

}  // namespace

absl::Duration Admission::Ended(absl::Duration cpu, uint32_t stands_for) {
  if (cpu * share_ >= kJoinCost) return absl::ZeroDuration();
  stands_for = std::clamp(stands_for, 1U, kRarest);
  recent_processes_ += stands_for;
  recent_cpu_ += cpu * stands_for;
  return cpu * (stands_for - 1);
}

uint32_t Admission::OneIn(absl::Duration elapsed) {
  const double kept = std::exp2(-absl::FDivDuration(elapsed, kHalfLife));
  recent_processes_ *= kept;
  recent_cpu_ *= kept;
  if (recent_processes_ < kStream) return 1;
  const absl::Duration affordable = recent_cpu_ / recent_processes_ * share_ * kShareForJoining;
  // Some must still join, to show that the stream goes on.
  const double most = std::min<double>(recent_processes_ / 2, kRarest);
  return static_cast<uint32_t>(std::clamp(absl::FDivDuration(kJoinCost, affordable), 1.0, most));
}

}  // namespace racehive
