#include "agent/runtime/steering.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "agent/runtime/arrival.h"
#include "agent/runtime/evidence.h"
#include "agent/runtime/handover.h"
#include "base/fingerprint.h"

namespace racehive::runtime {
namespace {

using control::EventKind;
using control::Order;

// A task is given up when this many pauses have ended alone, or one of its full length has.
constexpr uint32_t kTimeouts = 3;
constexpr int64_t kShortestPauseMicros = 50;
// A lock's hooks stand this close before and after its call.
constexpr uint32_t kLockCallBytes = 256;

uint32_t StageOf(uint32_t state) { return state % Watch::kStages; }
uint32_t WithStage(uint32_t state, Watch::Stage stage) { return state - StageOf(state) + stage; }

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

Watch* TakeWatch() {
  Steering& steering = TheLife().steering;
  const uint32_t most =
      std::clamp<uint32_t>(TheProcess().plan().concurrent_pauses, 1, std::size(steering.watches));
  for (Watch& watch : std::span(steering.watches, most)) {
    uint32_t state = watch.state.load();
    if (StageOf(state) == Watch::kFree &&
        watch.state.compare_exchange_strong(state, WithStage(state, Watch::kPreparing))) {
      return &watch;
    }
  }
  return nullptr;
}

// The length of the task's next pause, or zero if the budget cannot pay for a useful one.
int64_t AffordablePause(const PauseTask& task) {
  const uint32_t longest = std::min(task.pause.max_micros, control::kLongestPauseMicros);
  const int64_t wanted = std::min<int64_t>(
      int64_t{task.pause.first_micros} << std::min(task.timeouts.get(), kTimeouts), longest);
  const int64_t allowed = TheProcess().header().allowed_pause_micros.load();
  const int64_t micros = std::min(wanted, allowed);
  return micros >= std::max(wanted / 2, kShortestPauseMicros) ? micros : 0;
}

// Shows a prepared watch to other threads and waits. Returns whether one of them claimed it.
bool Wait(Visit& visit, Watch& watch, int64_t micros) {
  Process& process = TheProcess();
  const SignalsBlocked blocked;
  const uint32_t waiting = WithStage(watch.state.load(), Watch::kWaiting);
  process.header().allowed_pause_micros.fetch_sub(micros);
  process.slot().paused.store(1, std::memory_order_relaxed);
  process.life.steering.paused_threads.fetch_add(1);
  watch.state.store(waiting);
  // The partner may be a hot site that has used its quota.
  BeginOwnRound();

  const int64_t start = NowMicros();
  WaitWhile(watch.state, waiting, start + micros);
  uint32_t state = waiting;
  const bool claimed =
      !watch.state.compare_exchange_strong(state, WithStage(waiting, Watch::kPreparing));
  // The claimer has signals blocked and only a few stores left to make.
  while (claimed &&
         !WaitWhile(watch.state, WithStage(waiting, Watch::kClaimed), NowMicros() + micros)) {
  }
  process.life.steering.paused_threads.fetch_sub(1);
  process.header().allowed_pause_micros.fetch_add(micros - (NowMicros() - start));
  visit.RestartClock();
  return claimed;
}

void Free(Watch& watch) {
  watch.state.store(WithStage(watch.state.load(), Watch::kFree) + Watch::kStages);
}

// Wakes a paused thread, unless it has just left or been claimed.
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

void CountTimeout(PauseTask& task, int64_t micros) {
  Report({.kind = EventKind::kTimeout,
          .amount = static_cast<uint32_t>(micros),
          .site = task.pause.site});
  if (task.timeouts.Add(1) >= kTimeouts || micros >= task.pause.max_micros) task.done.set(true);
}

// Returns whether the partner came.
bool PauseAtAccess(Arrival& arrival, Watch& watch, const control::Pause& pause, int64_t micros) {
  arrival.NeedStack();
  watch.access = arrival.access;
  watch.pause = pause;
  watch.before_lock = false;
  const bool met = Wait(arrival.visit, watch, micros);
  Handover* handover = watch.handover;
  Free(watch);
  if (!met) return false;
  if (pause.order == Order::kArriverFirst) {
    Lose(*handover);
  } else {
    Win(arrival.visit.thread(), *handover);
  }
  return true;
}

// The other thread stands before a lock that would have ordered the two. This one is now past that
// lock, so it lets the other go and waits for it here.
void LetOtherCatchUp(Arrival& arrival, Watch& other, uint32_t waiting, control::Pause pause) {
  Steering& steering = TheLife().steering;
  for (Watch& watch : steering.watches) {
    uint32_t state = watch.state.load();
    if (StageOf(state) != Watch::kFree ||
        !watch.state.compare_exchange_strong(state, WithStage(state, Watch::kPreparing))) {
      continue;
    }
    if (!Claim(other, waiting, nullptr)) return Free(watch);
    pause.partner = pause.site;
    pause.site = arrival.site.id;
    PauseAtAccess(arrival, watch, pause,
                  std::min(pause.first_micros, control::kLongestPauseMicros));
    return;
  }
}

// Returns whether the arrival ended the watch's pause.
bool Meet(Arrival& arrival, Watch& watch) {
  const uint32_t waiting = watch.state.load();
  if (StageOf(waiting) != Watch::kWaiting) return false;
  const Access paused = watch.access;
  const control::Pause pause = watch.pause;
  const bool before_lock = watch.before_lock;
  std::atomic_thread_fence(std::memory_order_acquire);
  // If it is still the same pause, the other thread stood before its access while this one did.
  if (watch.state.load() != waiting) return false;

  if (before_lock) {
    if (pause.partner != arrival.site.id) return false;
    LetOtherCatchUp(arrival, watch, waiting, pause);
    return true;
  }
  const Access& own = arrival.access;
  if (own.address >= paused.address + paused.size || paused.address >= own.address + own.size ||
      !Conflict(paused.record.mode, own.record.mode)) {
    return false;
  }
  arrival.NeedStack();
  ReportPair(EventKind::kRaced, paused.record, own.record);
  ReportRace(true, paused.record, paused.size, own.record, own.size);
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

// After a timeout, a few arrivals pass, so that the next pause finds the program somewhere else.
uint32_t ArrivalsToPass(const PauseTask& task) {
  const uint32_t timeouts = task.timeouts.get();
  return Combine(TheLife().seed.get() + task.pause.site, timeouts) % (1U << 2 * (timeouts - 1));
}

}  // namespace

void TakePauses(const control::Plan& plan) {
  Steering& steering = TheLife().steering;
  const uint32_t count = std::min(plan.pause_count, control::kPlannedPauses);
  steering.task_count.set(0);
  bool before_locks = false;
  for (uint32_t i = 0; i < count; ++i) {
    PauseTask& task = steering.tasks[i];
    task.pause = plan.pauses[i];
    task.next_arrival.set(task.pause.skip);
    task.lock_arrivals.set(0);
    task.timeouts.set(0);
    task.done.set(false);
    before_locks |= task.pause.lock_offset != 0;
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
    return StageOf(watch.state.load()) == Watch::kWaiting && watch.pause.partner == site;
  });
}

void Steer(Arrival& arrival, uint32_t earlier_arrivals) {
  Steering& steering = TheLife().steering;
  if (steering.paused_threads.load() != 0) {
    for (Watch& watch : steering.watches) {
      if (Meet(arrival, watch)) return;
    }
  }
  PauseTask* task = PendingTaskAt(arrival.site.id);
  if (task == nullptr || task->pause.lock_offset != 0 ||
      earlier_arrivals < task->next_arrival.get()) {
    return;
  }
  const int64_t micros = AffordablePause(*task);
  Watch* watch = micros == 0 ? nullptr : TakeWatch();
  if (watch == nullptr) return;
  if (PauseAtAccess(arrival, *watch, task->pause, micros)) return task->done.set(true);
  CountTimeout(*task, micros);
  if (!task->done.get()) task->next_arrival.set(earlier_arrivals + 1 + ArrivalsToPass(*task));
}

void PauseBeforeLock(Visit& visit, control::Frame call) {
  if (IsSingleThreaded()) return;
  const uint64_t module = TheProcess().names[control::ModuleOf(call)].id;
  for (PauseTask& task : Tasks()) {
    if (task.done.get() || task.pause.lock_module != module ||
        task.pause.lock_offset - control::OffsetOf(call) > kLockCallBytes ||
        task.lock_arrivals.Add(1) <= task.next_arrival.get()) {
      continue;
    }
    const int64_t micros = AffordablePause(task);
    Watch* watch = micros == 0 ? nullptr : TakeWatch();
    if (watch == nullptr) return;
    watch->pause = task.pause;
    watch->before_lock = true;
    const bool met = Wait(visit, *watch, micros);
    Free(*watch);
    // The partner may have been at other bytes, so this counts as a try either way.
    if (!met) {
      CountTimeout(task, micros);
    } else if (task.timeouts.Add(1) >= kTimeouts) {
      task.done.set(true);
    }
    if (!task.done.get()) task.next_arrival.set(task.lock_arrivals.get() + ArrivalsToPass(task));
    return;
  }
}

}  // namespace racehive::runtime
