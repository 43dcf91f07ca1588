#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "agent/runtime/arming.h"
#include "agent/runtime/process.h"
#include "agent/runtime/threads.h"
#include "agent/runtime/window.h"

namespace racehive::runtime {

// One stay of a thread in the runtime. It keeps out signal handlers, catches up with the agent, and
// charges the time to the budget. False if the thread cannot enter.
class Visit {
 public:
  // Frequent visits are timed one in `kTimedEvery`, because reading the clock would double their
  // cost.
  enum Kind { kRare, kProbe, kHook };

  explicit Visit(Kind kind) : kind_(kind) {
    Thread* thread = KnownThread();
    if (thread == nullptr) kind_ = kRare;
    if (kind_ != kHook || ++thread->visits % kTimedEvery == 0) start_ = control::Ticks();
    if (thread == nullptr) thread = MeetThread();
    if (thread == nullptr || thread->busy) return;
    thread->busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_ = thread;
    if (!IsUpToDate() && !CatchUp()) Leave();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

  ~Visit() {
    if (thread_ == nullptr) return;
    if (kind_ == kRare) {
      Charge(1);
    } else if (kind_ == kProbe ? ++thread_->visits % kTimedEvery == 0 : start_ != 0) {
      Charge(kTimedEvery);
    }
    Leave();
  }

  explicit operator bool() const { return thread_ != nullptr; }
  Thread& thread() const { return *thread_; }
  // Not for hooks.
  uint64_t start_ticks() const { return start_; }

  // For work that is much dearer than is usual for the kind.
  void MarkRare() { kind_ = kRare; }
  // For a pause, which has an allowance of its own.
  void RestartClock() {
    start_ = control::Ticks();
    MarkRare();
  }
  // For what the program has paid outside the runtime.
  void AddTicks(int64_t ticks) { thread_->unpaid_ticks += ticks; }

 private:
  // Odd, so that it does not keep step with pairs of hooks.
  static constexpr int kTimedEvery = 15;
  // The guard, the call and the saving of registers.
  static constexpr int64_t kCallTicks = 20;
  // A longer visit was descheduled.
  static constexpr int64_t kLongestTicks = 300'000;
  static constexpr int64_t kSettleTicks = 10'000;

  void Charge(int64_t visits) {
    // The hooks that this one stands for did not read the clock.
    const int64_t elapsed = static_cast<int64_t>(control::Ticks() - start_) -
                            (kind_ == kHook ? TheProcess().clock_ticks : 0);
    const int64_t ticks = (std::clamp<int64_t>(elapsed, 0, kLongestTicks) + kCallTicks) * visits;
    thread_->unpaid_ticks += ticks;
    if (kind_ == kHook) thread_->unpaid_window_ticks += ticks;
    if (thread_->unpaid_ticks >= kSettleTicks) Settle(*thread_);
  }

  void Leave() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_->busy = false;
    thread_ = nullptr;
  }

  Kind kind_;
  uint64_t start_ = 0;
  Thread* thread_ = nullptr;
};

}  // namespace racehive::runtime
