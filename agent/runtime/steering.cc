#include "agent/runtime/steering.h"

#include <algorithm>
#include <span>

#include "agent/runtime/arrival.h"
#include "agent/runtime/evidence.h"
#include "agent/runtime/handover.h"
#include "agent/runtime/watch.h"
#include "base/fingerprint.h"

namespace racehive::runtime {
namespace {

using control::EventKind;
using control::Order;
using control::PausePoint;

// A task's pauses grow until there have been this many, or one of its full length.
constexpr uint32_t kTries = 3;
constexpr int64_t kShortestPauseMicros = 50;
// A lock's hooks stand this close before and after its call.
constexpr uint32_t kLockCallBytes = 256;
constexpr uint32_t kAnyWatch = UINT32_MAX;

std::span<PauseTask> Tasks() {
  Steering& steering = TheLife().steering;
  return {steering.tasks, steering.task_count.get()};
}

PauseTask* PendingTaskAt(uint64_t site) {
  const std::span<PauseTask> tasks = Tasks();
  const auto found = std::ranges::partition_point(
      tasks, [&](const PauseTask& task) { return task.pause.site < site; });
  const bool pending = found != tasks.end() && found->pause.site == site && !found->done.get();
  return pending ? &*found : nullptr;
}

// Zero if the budget cannot pay for a useful part of the pause.
int64_t Affordable(const PauseTask& task, int64_t wanted) {
  wanted = std::min<int64_t>(wanted, task.pause.max_micros);
  const int64_t micros = std::min(wanted, TheProcess().header().allowed_pause_micros.load());
  return micros >= std::max(wanted / 2, kShortestPauseMicros) ? micros : 0;
}

bool HasTries(const PauseTask& task) { return task.tries.get() < kTries; }
bool HasRepeats(const PauseTask& task) { return task.repeats.get() < task.pause.repeats; }

int64_t AffordablePause(const PauseTask& task) {
  const int64_t first = task.pause.first_micros;
  return Affordable(task, HasTries(task) ? first << std::min(task.tries.get(), kTries) : first / 4);
}

// A site that is seldom reached has few chances, and so waits longer at each.
int64_t AffordableRepeat(const PauseTask& task, uint32_t earlier_arrivals) {
  const int64_t elapsed = NowMicros() - TheLife().steering.trial_start_micros.get();
  const int64_t between_arrivals = elapsed / (1 + std::max(task.pause.skip, earlier_arrivals));
  return Affordable(task, std::max<int64_t>(task.pause.first_micros, between_arrivals) / 4);
}

// Returns a number below `bound`, which differs from pause to pause.
uint32_t CountTimeout(PauseTask& task, int64_t micros, uint32_t bound) {
  Report({.kind = EventKind::kTimeout,
          .amount = static_cast<uint32_t>(micros),
          .site = task.pause.site});
  if (!HasTries(task) && !HasRepeats(task)) task.done.set(true);
  return Combine(TheLife().seed.get() + task.pause.site, task.tries.get() + task.repeats.get()) %
         bound;
}

// These two return how many arrivals are to pass, so that the next pause finds the program
// somewhere else.
uint32_t CountTry(PauseTask& task, int64_t micros) {
  const uint32_t tries = std::min(task.tries.Add(1), kTries);
  if (micros >= task.pause.max_micros) task.tries.set(kTries);
  return CountTimeout(task, micros, 1U << 2 * (tries - 1));
}

uint32_t CountRepeat(PauseTask& task, int64_t micros, uint32_t earlier_arrivals) {
  task.repeats.Add(1);
  return CountTimeout(task, micros,
                      1 + 2 * std::max(task.pause.skip, earlier_arrivals) / task.pause.repeats);
}

// Returns whether the partner came.
bool PauseAtAccess(Arrival& arrival, Watch& watch, const control::Pause& pause, int64_t micros) {
  arrival.NeedStack();
  watch.access = arrival.access;
  watch.pause = pause;
  const bool met = Wait(arrival.visit, watch, micros);
  Handover* handover = watch.handover;
  Free(watch);
  if (!met) return false;
  if (pause.order == Order::kArriverFirst) {
    Lose(*handover);
    arrival.visit.RestartClock();
  } else {
    Win(arrival.visit.thread(), *handover);
  }
  return true;
}

// The same pause, for when the partner gets there first.
control::Pause Mirrored(control::Pause pause) {
  std::swap(pause.site, pause.partner);
  pause.point = PausePoint::kAccess;
  if (pause.order != Order::kNatural) {
    pause.order = pause.order == Order::kPausedFirst ? Order::kArriverFirst : Order::kPausedFirst;
  }
  return pause;
}

bool Overlap(const Access& a, const Access& b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

// Returns whether the arrival ended the pause.
bool Collide(Arrival& arrival, Watch& watch, uint32_t waiting, const Access& paused,
             const control::Pause& pause) {
  const Access& own = arrival.access;
  if (!Overlap(paused, own) || !Conflict(paused.record.mode, own.record.mode)) return false;
  arrival.NeedStack();
  ReportCollision(paused.record, paused.size, own.record, own.size);
  if (pause.partner != 0 && pause.partner != arrival.site.id) return false;

  const bool wins = pause.order == Order::kArriverFirst;
  const bool forced = wins || pause.order == Order::kPausedFirst;
  Handover& handover = BeginHandover(forced, wins ? own.record.mode : paused.record.mode);
  if (!Claim(watch, waiting, &handover)) return false;
  if (forced) {
    Report({.kind = EventKind::kForced,
            .amount = static_cast<uint32_t>(pause.order),
            .site = pause.site,
            .other = arrival.site.id});
  }
  if (wins) {
    Win(arrival.visit.thread(), handover);
  } else {
    Lose(handover);
    arrival.visit.RestartClock();
  }
  return true;
}

// Returns whether the arrival ended the watch's pause.
bool Meet(Arrival& arrival, Watch& watch) {
  const uint32_t waiting = watch.state.load();
  if (!IsWaiting(waiting)) return false;
  const Access paused = watch.access;
  const control::Pause pause = watch.pause;
  std::atomic_thread_fence(std::memory_order_acquire);
  // If it is still the same pause, the other thread stood before its access while this one did.
  if (watch.state.load() != waiting) return false;

  if (pause.point == PausePoint::kAccess) return Collide(arrival, watch, waiting, paused, pause);
  if (pause.partner != arrival.site.id) return false;
  if (pause.point == PausePoint::kNextRelease) {
    return Overlap(paused, arrival.access) && Claim(watch, waiting, nullptr);
  }
  // The other thread stands before a lock that would have ordered the two. This one is now past
  // that lock, so it lets the other go and waits for it here.
  Watch* own = TakeWatch(kAnyWatch);
  if (own == nullptr) return false;
  if (Claim(watch, waiting, nullptr)) {
    PauseAtAccess(arrival, *own, Mirrored(pause), pause.first_micros);
  } else {
    Free(*own);
  }
  return true;
}

// Another pause may have held the first site's thread back, so that its partner now comes first.
// Returns whether the two met.
bool WaitForFirstSite(Arrival& arrival) {
  for (PauseTask& task : Tasks()) {
    if (task.pause.partner != arrival.site.id || task.begun.get() || task.done.get() ||
        task.pause.point != PausePoint::kAccess ||
        task.pause.first_micros >= task.pause.max_micros) {
      continue;
    }
    const int64_t micros = AffordablePause(task);
    Watch* watch = micros == 0 ? nullptr : TakeWatch(kAnyWatch);
    if (watch == nullptr) return false;
    task.begun.set(true);
    const bool met = PauseAtAccess(arrival, *watch, Mirrored(task.pause), micros);
    if (met) task.done.set(true);
    return met;
  }
  return false;
}

bool IsTheOneToPause(const PauseTask& task, const Arrival& arrival, uint32_t earlier_arrivals) {
  const Record& record = arrival.access.record;
  const SiteState& site = TheLife().sites.states[record.site];
  if (task.pause.only_unlocked != 0) return record.knows_locks && record.locks == 0;
  // Where a site is reached both with a lock and without, the race is most likely without.
  if (site.locked.get() && site.unlocked.get() && task.tries.get() == 0) {
    return arrival.visit.thread().lock_count == 0;
  }
  return earlier_arrivals >= task.next_arrival.get();
}

// A pause away from the access proves nothing itself, so it counts as a try however it ends.
uint32_t PauseAtHook(Visit& visit, PauseTask& task, const Access& access) {
  const int64_t micros = AffordablePause(task);
  Watch* watch = micros == 0 ? nullptr : TakeWatch(TheProcess().plan().concurrent_pauses);
  if (watch == nullptr) return 0;
  watch->access = access;
  watch->pause = task.pause;
  Wait(visit, *watch, micros);
  Free(*watch);
  return CountTry(task, micros);
}

}  // namespace

void TakePauses(const control::Plan& plan) {
  Steering& steering = TheLife().steering;
  const uint32_t count = std::min(plan.pause_count, control::kPlannedPauses);
  steering.task_count.set(0);
  steering.trial_start_micros.set(NowMicros());
  bool before_locks = false;
  for (uint32_t i = 0; i < count; ++i) {
    PauseTask& task = steering.tasks[i];
    task.pause = plan.pauses[i];
    task.next_arrival.set(task.pause.skip);
    task.lock_arrivals.set(0);
    task.tries.set(0);
    task.next_repeat.set(0);
    task.repeats.set(0);
    task.begun.set(false);
    task.done.set(false);
    before_locks |= task.pause.point == PausePoint::kLock;
  }
  steering.before_locks.set(before_locks);
  steering.task_count.set(count);
}

bool NeedsEveryHit(uint64_t site) {
  if (IsSingleThreaded()) return false;
  if (const PauseTask* task = PendingTaskAt(site); task != nullptr && AffordablePause(*task) != 0) {
    return true;
  }
  return std::ranges::any_of(TheLife().steering.watches, [&](const Watch& watch) {
    return IsWaiting(watch.state.load()) && watch.pause.partner == site;
  });
}

void Steer(Arrival& arrival, uint32_t earlier_arrivals) {
  Steering& steering = TheLife().steering;
  PauseTask* task = PendingTaskAt(arrival.site.id);
  if (task != nullptr && !task->begun.get()) task->begun.set(true);
  if (steering.paused_threads.load() != 0) {
    for (Watch& watch : steering.watches) {
      if (Meet(arrival, watch)) return;
    }
  }
  // A second pause would undo the order that the meeting has set.
  if (earlier_arrivals == 0 && WaitForFirstSite(arrival)) return;
  if (task == nullptr || task->pause.point == PausePoint::kLock) return;
  const bool tries = HasTries(*task) && IsTheOneToPause(*task, arrival, earlier_arrivals);
  if (task->pause.point == PausePoint::kNextRelease) {
    if (tries) arrival.visit.thread().delayed = {task, arrival.access.address, arrival.access.size};
    return;
  }
  const bool repeats = HasRepeats(*task) && earlier_arrivals >= task->next_repeat.get();
  const int64_t micros = std::max(tries ? AffordablePause(*task) : 0,
                                  repeats ? AffordableRepeat(*task, earlier_arrivals) : 0);
  // Long pauses of other tasks would leave repeats no turn.
  const uint32_t at_once = TheProcess().plan().concurrent_pauses + (repeats ? 1 : 0);
  Watch* watch = micros == 0 ? nullptr : TakeWatch(at_once);
  if (watch == nullptr) return;
  if (PauseAtAccess(arrival, *watch, task->pause, micros)) return task->done.set(true);
  if (tries) {
    task->next_arrival.set(earlier_arrivals + 1 + CountTry(*task, micros));
  } else {
    task->next_repeat.set(earlier_arrivals + 1 + CountRepeat(*task, micros, earlier_arrivals));
  }
}

void PauseBeforeLock(Visit& visit, control::Frame call) {
  if (IsSingleThreaded()) return;
  const uint64_t module = TheProcess().names[control::ModuleOf(call)].id;
  for (PauseTask& task : Tasks()) {
    if (task.pause.point == PausePoint::kLock && !task.done.get() &&
        task.pause.lock_module == module &&
        task.pause.lock_offset - control::OffsetOf(call) <= kLockCallBytes &&
        task.lock_arrivals.Add(1) > task.next_arrival.get()) {
      const uint32_t to_pass = PauseAtHook(visit, task, {});
      return task.next_arrival.set(task.lock_arrivals.get() + to_pass);
    }
  }
}

void PauseBeforeRelease(Visit& visit) {
  const DelayedPause delayed = visit.thread().delayed;
  visit.thread().delayed.task = nullptr;
  // A new trial may have put another task in its place.
  if (delayed.task->done.get() || delayed.task->pause.point != PausePoint::kNextRelease) return;
  PauseAtHook(visit, *delayed.task, {delayed.address, delayed.size, {}});
}

}  // namespace racehive::runtime
