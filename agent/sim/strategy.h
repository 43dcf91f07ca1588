#pragma once

#include <cstdint>
#include <span>

#include "agent/sim/random.h"
#include "agent/sim/seed.h"
#include "agent/sim/thread.h"

namespace racehive::sim {

// Decides who runs next, from the seed alone. Every strategy is a way to hand out priorities.
class Strategy {
 public:
  constexpr Strategy() = default;
  explicit Strategy(uint64_t seed);

  void Spawned(Thread& child);
  // The thread has reached its pending operation. False if it may as well run on.
  bool Arrived(Thread& thread, std::span<Thread* const> live);
  // The thread is about to do its pending operation.
  void Runs(Thread& thread, std::span<Thread* const> live);
  // It waits for others, so it goes behind them.
  void GiveWay(Thread& thread);
  // Lest any thread starve.
  void Shuffle(std::span<Thread* const> live);

  Thread& Choose(std::span<Thread* const> candidates);

  // Whether a sleeping thread may wake while others could still run.
  bool Overtakes() const { return overtakes_; }

 private:
  int64_t Draw() { return static_cast<int64_t>(random_.Next() >> 2); }
  bool ShouldHold(const Thread& thread);
  void Direct(Thread& thread, std::span<Thread* const> live);

  Seed seed_;
  Seed::Strategy kind_ = Seed::Strategy::kRandomWalk;
  Random random_;
  uint64_t salt_ = 0;
  uint64_t steps_ = 0;
  int64_t lowest_ = 0;
  bool overtakes_ = false;
  bool exits_last_ = false;
  // Priorities are drawn again at one in this many steps.
  uint32_t stickiness_ = 1;
  // kDelay holds threads at one in this many sites.
  uint32_t delay_odds_ = 1;
  // kPct lowers the running thread at these steps.
  uint64_t change_points_[3] = {};
  // kDirected: times that the order is still to be forced, and who runs on for it.
  uint32_t forcings_ = 0;
  uint64_t first_object_ = 0;
  uint32_t first_thread_ = 0;
  uint32_t favourite_ = 0;
  uint32_t favoured_steps_ = 0;
};

}  // namespace racehive::sim
