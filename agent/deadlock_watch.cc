#include "agent/deadlock_watch.h"

#include <algorithm>
#include <utility>

#include "agent/process_status.h"

namespace racehive {
namespace {

constexpr absl::Duration kLookInterval = absl::Seconds(1);
constexpr int kQuietLooks = 2;

}  // namespace

bool DeadlockWatch::Notice(const std::vector<pid_t>& processes, absl::Time now) {
  if (absl::AbsDuration(now - last_look_) < kLookInterval) return false;
  last_look_ = now;
  absl::Duration cpu;
  for (const pid_t pid : processes) {
    cpu += ProcessHandle(pid).CpuTime().value_or(absl::ZeroDuration());
  }
  const bool quiet = std::exchange(last_cpu_, cpu) == cpu && !processes.empty();
  quiet_looks_ = quiet ? std::min(quiet_looks_, kQuietLooks) + 1 : 0;
  return quiet_looks_ == kQuietLooks && std::ranges::all_of(processes, [](pid_t pid) {
           return std::ranges::all_of(ProcessTree(pid), IsStuck);
         });
}

}  // namespace racehive
