#include "agent/runtime/handover.h"

#include <iterator>

namespace racehive::runtime {
namespace {

struct Patience {
  // For a thread that has been woken to get a core.
  int64_t resume_micros;
  // For the winner to reach a probe or a hook, which it may never do.
  int64_t move_micros;
};

constexpr Patience kNatural = {5'000, 100};
constexpr Patience kForced = {100'000, 20'000};
constexpr int64_t kLoserRunsMicros = 20'000;

// Stages only advance, although either side may have stopped waiting for the other.
void Reach(Handover& handover, Handover::Stage stage) {
  uint32_t current = handover.stage.load();
  while (current < stage && !handover.stage.compare_exchange_weak(current, stage)) {
  }
  WakeAll(handover.stage);
}

void ChargeSince(int64_t start) {
  TheProcess().header().allowed_pause_micros.fetch_sub(NowMicros() - start);
}

}  // namespace

Handover& BeginHandover(bool forced, abi::Mode winner_mode) {
  Steering& steering = TheLife().steering;
  Handover& handover =
      steering.handovers[steering.handover_count.fetch_add(1) % std::size(steering.handovers)];
  handover.forced = forced;
  handover.winner_mode = winner_mode;
  handover.stage.store(Handover::kBegun);
  return handover;
}

void Win(Thread& thread, Handover& handover) {
  thread.handover = &handover;
  Reach(handover, Handover::kWinnerResumed);
}

void Lose(Handover& handover) {
  const SignalsBlocked blocked;
  const Patience& patience = handover.forced ? kForced : kNatural;
  const int64_t start = NowMicros();
  if (WaitWhile(handover.stage, Handover::kBegun, start + patience.resume_micros)) {
    WaitWhile(handover.stage, Handover::kWinnerResumed, NowMicros() + patience.move_micros);
  }
  ChargeSince(start);
  Reach(handover, Handover::kLoserResumed);
}

bool ShowsProgress(const Thread& winner, abi::Sync event) {
  using enum abi::Sync;
  switch (event) {
    case kLocked:
    case kLockedShared:
    case kAcquire:
    case kAtomicAcquire:
    case kJoined:
    case kReceive:
      return true;
    // These come before an operation, which may be the winning access itself.
    case kBeforeLock:
    case kUnlock:
    case kRelease:
    case kAtomicRelease:
      return winner.handover->winner_mode != abi::Mode::kAtomicWrite;
    default:
      return false;
  }
}

void MoveOn(Thread& winner) {
  Handover& handover = *winner.handover;
  winner.handover = nullptr;
  const bool loser_waits = handover.stage.load() < Handover::kLoserResumed;
  Reach(handover, Handover::kWinnerMovedOn);
  if (!handover.forced || !loser_waits) return;
  const SignalsBlocked blocked;
  const int64_t start = NowMicros();
  WaitWhile(handover.stage, Handover::kWinnerMovedOn, start + kForced.resume_micros);
  SleepMicros(kLoserRunsMicros);
  ChargeSince(start);
}

}  // namespace racehive::runtime
