#pragma once

#include <chrono>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"

namespace racehive {

// A token bucket for each key. It remembers only the keys whose bucket is not full. Thread-safe.
class RateLimiter {
 public:
  using Clock = std::chrono::steady_clock;

  RateLimiter(double per_second, double burst) : per_second_(per_second), burst_(burst) {}

  // Takes nothing if it refuses.
  bool Admit(uint64_t key, double cost, Clock::time_point now = Clock::now());

  double per_second() const { return per_second_; }

 private:
  const double per_second_;
  const double burst_;
  absl::Mutex mutex_;
  // When each bucket will be full again, in seconds.
  absl::flat_hash_map<uint64_t, double> full_at_ ABSL_GUARDED_BY(mutex_);
  size_t sweep_at_size_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace racehive
