#include "agent/sim/strategy.h"

#include <algorithm>
#include <tuple>

namespace racehive::sim {
namespace {

using enum Seed::Strategy;

// A switch costs microseconds, so a long run considers one less and less often.
constexpr uint64_t kEagerSteps = 4096;
constexpr uint32_t kFavouredSteps = 64;

}  // namespace

Strategy::Strategy(uint64_t seed)
    : seed_(Seed::Unpack(seed)), kind_(seed_.strategy()), random_(Mix(seed)) {
  salt_ = random_.Next();
  overtakes_ = kind_ == kDirected || !random_.OneIn(4);
  exits_last_ = !random_.OneIn(8);
  stickiness_ = kind_ == kPartialOrder ? 1 : 1 << random_.Below(kind_ == kRandomWalk ? 3 : 4);
  delay_odds_ = 3 << random_.Below(3);
  forcings_ = random_.OneIn(2) ? 1 : 64;
  if (kind_ == kPct) {
    const uint64_t length_log = seed_.length_log != 0 ? seed_.length_log : 4 + random_.Below(8);
    const uint64_t changes = 1 + random_.Below(std::size(change_points_));
    for (uint64_t& point : std::span(change_points_, changes)) {
      point = 1 + random_.Below(uint64_t{1} << length_log);
    }
  }
}

void Strategy::Spawned(Thread& child) { child.priority = Draw(); }

bool Strategy::ShouldHold(const Thread& thread) {
  const Event& next = thread.pending;
  // Most programs that leave threads behind fail only if those get to run.
  if (next.kind == Kind::kExit) return exits_last_;
  if (kind_ == kDelay)
    return next.kind != Kind::kUnlock && Combine(salt_, next.site) % delay_odds_ == 0;
  return kind_ == kDirected && forcings_ != 0 && thread.number != favourite_ &&
         Seed::Tag(next.site) == seed_.second;
}

bool Strategy::Arrived(Thread& thread, std::span<Thread* const> live) {
  ++steps_;
  const bool considers = steps_ < kEagerSteps || random_.OneIn(steps_ / kEagerSteps);
  if (kind_ == kDirected && thread.pending.object == first_object_ && first_thread_ != 0 &&
      thread.number != first_thread_ && Seed::Tag(thread.pending.site) == seed_.second) {
    // It came too late to be held, but nothing has touched the object since.
    favourite_ = thread.number;
    favoured_steps_ = kFavouredSteps;
    first_thread_ = 0;
    --forcings_;
  }
  thread.held = (considers || kind_ == kDirected) && ShouldHold(thread);
  if (kind_ == kPct) {
    if (!std::ranges::contains(change_points_, steps_)) return thread.held || thread.steps < 3;
    GiveWay(thread);
  } else if (!considers || !random_.OneIn(stickiness_)) {
    return thread.held || favourite_ != 0 || steps_ < kEagerSteps;
  } else if (kind_ == kRandomWalk) {
    for (Thread* each : live) each->priority = Draw();
  } else {
    thread.priority = Draw();
  }
  return true;
}

void Strategy::Direct(Thread& thread, std::span<Thread* const> live) {
  const Event& event = thread.pending;
  if (favourite_ == thread.number && --favoured_steps_ == 0) favourite_ = 0;
  if (event.object == first_object_ && thread.number != first_thread_) first_thread_ = 0;
  if (forcings_ == 0 || thread.number == favourite_ || Seed::Tag(event.site) != seed_.first) return;
  first_object_ = event.object;
  first_thread_ = thread.number;
  for (Thread* other : live) {
    if (other == &thread || !other->held || other->pending.object != event.object) continue;
    other->held = false;
    favourite_ = other->number;
    favoured_steps_ = kFavouredSteps;
    first_thread_ = 0;
    --forcings_;
    return;
  }
}

void Strategy::Runs(Thread& thread, std::span<Thread* const> live) {
  thread.held = false;
  if (kind_ == kDirected) Direct(thread, live);
  if (kind_ == kPct || kind_ == kRandomWalk || steps_ >= kEagerSteps) return;
  // Partial order sampling: what this operation may affect gets a new chance.
  for (Thread* other : live) {
    if (other != &thread && other->pending.object == thread.pending.object &&
        Conflict(other->pending.kind, thread.pending.kind)) {
      other->priority = Draw();
    }
  }
}

void Strategy::GiveWay(Thread& thread) {
  thread.priority = --lowest_;
  // What it waits for may be held.
  thread.held = kind_ != kPct || thread.held || thread.repetition.ShouldGiveWay();
  if (favourite_ == thread.number) favourite_ = 0;
}

void Strategy::Shuffle(std::span<Thread* const> live) {
  for (Thread* thread : live) {
    thread->priority = Draw();
    thread->held = false;
  }
}

Thread& Strategy::Choose(std::span<Thread* const> candidates) {
  return **std::ranges::max_element(candidates, {}, [&](const Thread* thread) {
    return std::tuple(thread->number == favourite_, !thread->held, thread->priority);
  });
}

}  // namespace racehive::sim
