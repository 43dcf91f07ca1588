#include "agent/runtime/watch.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace racehive::runtime {
namespace {

uint32_t WithStage(uint32_t state, Watch::Stage stage) {
  return state - state % Watch::kStages + stage;
}

// Time in which a thread that was paused earlier stands still does not count: the two pauses would
// cancel out.
int64_t Deadline(int64_t now, int64_t micros) {
  int64_t start = now;
  for (const Watch& other : TheLife().steering.watches) {
    if (IsWaiting(other.state.load())) start = std::max(start, other.deadline.get());
  }
  return std::min(start + micros,
                  now + std::max<int64_t>(micros, TheProcess().plan().longest_micros));
}

}  // namespace

Watch* TakeWatch(uint32_t most) {
  Steering& steering = TheLife().steering;
  for (Watch& watch :
       std::span(steering.watches, std::clamp<size_t>(most, 1, std::size(steering.watches)))) {
    uint32_t state = watch.state.load();
    if (state % Watch::kStages == Watch::kFree &&
        watch.state.compare_exchange_strong(state, WithStage(state, Watch::kPreparing))) {
      return &watch;
    }
  }
  return nullptr;
}

void Free(Watch& watch) {
  watch.state.store(WithStage(watch.state.load(), Watch::kFree) + Watch::kStages);
}

bool Wait(Visit& visit, Watch& watch, int64_t micros) {
  Process& process = TheProcess();
  const SignalsBlocked blocked;
  const int64_t start = NowMicros();
  const int64_t deadline = std::min(Deadline(start, micros), start + control::kLongestPauseMicros);
  watch.deadline.set(deadline);
  process.header().allowed_pause_micros.fetch_sub(deadline - start);
  process.slot().paused.store(1, std::memory_order_relaxed);
  process.life.steering.paused_threads.fetch_add(1);
  const uint32_t waiting = WithStage(watch.state.load(), Watch::kWaiting);
  watch.state.store(waiting);
  // The partner may be a hot site that has used its quota.
  BeginOwnRound();

  WaitWhile(watch.state, waiting, deadline);
  uint32_t state = waiting;
  const bool claimed =
      !watch.state.compare_exchange_strong(state, WithStage(waiting, Watch::kPreparing));
  // The claimer has signals blocked and only a few stores left to make.
  if (claimed) WaitWhile(watch.state, WithStage(waiting, Watch::kClaimed), INT64_MAX);
  process.life.steering.paused_threads.fetch_sub(1);
  process.header().allowed_pause_micros.fetch_add(deadline - NowMicros());
  visit.RestartClock();
  return claimed;
}

bool Claim(Watch& watch, uint32_t waiting, Handover* handover) {
  const SignalsBlocked blocked;
  if (!watch.state.compare_exchange_strong(waiting, WithStage(waiting, Watch::kClaimed))) {
    return false;
  }
  watch.handover = handover;
  watch.state.store(WithStage(waiting, Watch::kMet));
  WakeAll(watch.state);
  return true;
}

}  // namespace racehive::runtime
