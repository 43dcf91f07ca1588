#include "hive/server/rate_limiter.h"

#include <algorithm>

namespace racehive {

bool RateLimiter::Admit(uint64_t key, double cost, Clock::time_point now) {
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  const absl::MutexLock lock(mutex_);
  if (full_at_.size() >= sweep_at_size_) {
    absl::erase_if(full_at_, [&](const auto& bucket) { return bucket.second <= seconds; });
    sweep_at_size_ = 2 * full_at_.size() + 1024;
  }
  double& full_at = full_at_.try_emplace(key, seconds).first->second;
  const double missing = std::max(full_at - seconds, 0.0) * per_second_ + cost;
  if (missing > burst_) return false;
  full_at = seconds + missing / per_second_;
  return true;
}

}  // namespace racehive
