#include "agent/sim/scheduler.h"

#include <errno.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "agent/runtime/system.h"
#include "agent/sim/choice.h"
#include "agent/sim/clock.h"
#include "agent/sim/journal.h"
#include "agent/sim/lives.h"
#include "agent/sim/signals.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

constexpr int64_t kStepNanos = clock::kMicrosecond;
// Later steps keep one frame, except in a detailed run.
constexpr uint64_t kDeepSteps = 1 << 16;

[[gnu::tls_model("initial-exec")]] constinit thread_local Thread* this_thread = nullptr;

constinit std::atomic<bool> simulating = false;
constinit std::atomic<Thread*> running = nullptr;
Thread pool[kMostThreads];
uint32_t pool_used;
Thread* free_threads;
Thread* live[kMostThreads];
uint32_t live_count;
// It has given up its turn for good, but may still be in the C library.
Thread* dying;
Event* last_event;
constinit Random world_random;

void Grant(Thread& next) {
  running.store(&next);
  next.turn.store(1, std::memory_order_release);
  SystemCall(SYS_futex, &next.turn, FUTEX_WAKE_PRIVATE, 1);
}

void Park(Thread& self) {
  // With a timeout, the kernel reports every handler that has run, even one that restarts calls.
  constexpr timespec kLong = {.tv_sec = 1 << 24};
  while (self.turn.exchange(0, std::memory_order_acquire) == 0) {
    if (SystemCall(SYS_futex, &self.turn, FUTEX_WAIT_PRIVATE, 0, &kLong) == -EINTR &&
        !self.sampled.exchange(false)) {
      self.interrupted.store(true);
    }
  }
  // Its last calls of the allocator would otherwise race with ours, and move addresses about.
  if (Thread* ended = std::exchange(dying, nullptr)) {
    if (AwaitDeath(*ended)) DropThread(*ended);
  }
}

void Enter(Thread& self) {
  if (self.phase.exchange(Phase::kInScheduler) == Phase::kAway) Park(self);
  journal::CompleteWrite(self);
}

void Leave(Thread& self) { self.phase.store(Phase::kRunning, std::memory_order_release); }

// The caller's registers, and the top of its stack.
uint64_t HashState(const Call& call) {
  uint64_t words[96];
  const uintptr_t start = reinterpret_cast<uintptr_t>(call.frame) - 8 * call.saved_words;
  if (start % control::kPageSize + sizeof(words) <= control::kPageSize) {
    __builtin_memcpy(words, reinterpret_cast<const void*>(start), sizeof(words));
  } else if (!journal::CopySafely(words, start, sizeof(words))) {
    return journal::summary().steps;
  }
  uint64_t hash = 0;
  for (const uint64_t word : words) hash = (hash ^ word) * 0x100000001b3 + (hash >> 29);
  return hash;
}

void SetPending(Thread& self, const Operation& operation) {
  self.pending = {.kind = operation.kind,
                  .thread = self.number,
                  .size = static_cast<uint32_t>(std::min<uint64_t>(operation.size, UINT32_MAX)),
                  .object = operation.object,
                  .value = operation.value};
  if (operation.call.interrupted != nullptr) {
    journal::Locate(*operation.call.interrupted, self.pending);
  }
  if (operation.call.frame == nullptr) return;
  const runtime::Caller caller = runtime::CallerOf(operation.call.frame);
  const bool late = journal::summary().steps >= kDeepSteps;
  if (late && journal::settings().detailed) journal::Locate(caller, false, self.pending);
  journal::Locate(caller, late, self.pending);
  if (self.repetition.NeedsState()) {
    self.repetition.InState(HashState(operation.call), journal::summary().steps);
  }
}

bool IsBlocked(const Thread& thread) {
  return thread.wait.ready != nullptr && !thread.wait.ready(thread.wait.argument);
}

void AddBlocked(const Thread& thread) {
  Event& event = journal::Add(thread.pending);
  event.result = Result::kBlocked;
  if (thread.wait.blocker != nullptr) event.value = thread.wait.blocker(thread.wait.argument);
}

// Other threads may well go on for ever, so a cycle is not left until all are blocked.
bool ClosesCycle(const Thread& self) {
  const Thread* thread = &self;
  for (uint32_t length = 0; length < live_count; ++length) {
    const Wait& wait = thread->wait;
    if (wait.blocker == nullptr || wait.deadline != kNever || thread->queued_cancel ||
        wait.ready(wait.argument)) {
      return false;
    }
    const auto next =
        std::ranges::find(LiveThreads(), wait.blocker(wait.argument), &Thread::number);
    if (next == LiveThreads().end()) return false;
    thread = *next;
    // A thread that waits for its own lock may count on another to open it.
    if (thread == &self) return length != 0;
  }
  return false;
}

void PassTurn(Thread& self) {
  self.steps.store(self.steps.load() + 1, std::memory_order_relaxed);
  clock::AdvanceTo(clock::Now() + kStepNanos);
  const bool blocked = IsBlocked(self);
  if (blocked && self.wait.deadline > clock::Now()) {
    AddBlocked(self);
    if (ClosesCycle(self)) EndRun(Ending::kDeadlock);
  }
  if (Thread& next = ChooseNext(self, blocked); &next != &self) {
    Grant(next);
    Park(self);
  }
}

// Loads as the program is about to, and so faults only where it would.
void PeekValue(Event& event) {
  if (event.size > sizeof(event.value)) return;
  for (uint32_t byte = 0; byte < event.size; ++byte) {
    const uint64_t bits = reinterpret_cast<const volatile uint8_t*>(event.object)[byte];
    event.value |= bits << 8 * byte;
  }
  event.has_value = true;
}

void Perform(Thread& self, Result result) {
  Event& event = self.pending;
  event.result = result;
  if (IsRead(event.kind)) PeekValue(event);
  const bool futile = IsRead(event.kind) || event.kind == Kind::kAtomicWrite ||
                      event.kind == Kind::kYield || result == Result::kTimedOut;
  if (event.kind != Kind::kSpin) self.repetition.Did(event, futile);
  if (!futile && event.kind != Kind::kClock) self.clock_reads = 0;
  last_event = &journal::AddStep(event);
  if (event.kind == Kind::kWrite && journal::settings().detailed) {
    self.unread_write = journal::summary().event_count;
  }
  self.wait = {};
  NoteStep(self);
}

}  // namespace

void StartScheduler() {
  const Thread* forker = this_thread;
  const uint64_t blocked_signals = forker != nullptr ? forker->blocked_signals : BlockedSignals();
  live_count = 0;
  dying = nullptr;
  world_random =
      Random(Combine(journal::settings().seed, journal::settings().processes.load() > 1));
  StartChoosing();
  // The parent's threads stay allocated, since frames of this one may point at its own.
  Thread& self = this_thread != nullptr ? *this_thread : pool[pool_used++];
  __builtin_memset(static_cast<void*>(&self), 0, sizeof(self));
  self.blocked_signals = blocked_signals;
  self.handle = pthread_self();
  self.kernel_id.store(static_cast<int32_t>(SystemCall(SYS_gettid)));
  HoldLife(self);
  AdmitThread(self);
  running.store(this_thread = &self);
  Leave(self);
  simulating.store(true);
}

bool IsSimulating() { return simulating.load(std::memory_order_relaxed); }

Thread* Self() {
  Thread* self = this_thread;
  if (self == nullptr) return nullptr;
  return self->phase.load(std::memory_order_relaxed) != Phase::kInScheduler ? self : nullptr;
}

void NoteStraySample() {
  if (this_thread != nullptr) this_thread->sampled.store(true);
}

Result Await(Thread& self, const Operation& operation, const Wait& wait) {
  if (wait.cancellable) pthread_testcancel();
  while (true) {
    const int saved_errno = errno;
    Enter(self);
    SetPending(self, operation);
    self.wait = wait;
    self.interrupted.store(false, std::memory_order_relaxed);
    PassTurn(self);
    Result result = Result::kDone;
    if (IsBlocked(self)) {
      result = wait.deadline <= clock::Now() ? Result::kTimedOut : Result::kInterrupted;
    }
    const bool disturbed = HasSignals(self) || self.queued_cancel;
    // A handler may undo what was waited for, so the wait begins again after it.
    if (disturbed && wait.ready != nullptr) result = Result::kInterrupted;
    Perform(self, result);
    const bool cancelled = self.queued_cancel;
    Leave(self);
    const bool interrupts = DeliverQueued(self, wait.interruption);
    errno = saved_errno;
    if (cancelled && wait.cancellable) pthread_testcancel();
    if (result != Result::kInterrupted) return result;
    if (interrupts || (cancelled && operation.kind == Kind::kWait)) return result;
  }
}

Event& Failed(Thread& self) {
  self.repetition.Futile();
  last_event->result = Result::kFailed;
  return *last_event;
}

Event& Progressed(Thread& self) {
  self.repetition.Progress();
  return *last_event;
}

bool IsNever(const void*) { return false; }

Result AwaitWake(Thread& self, const Operation& operation, Wait wait) {
  wait.ready = [](const void* thread) {
    return static_cast<const Thread*>(thread)->channel.load() == nullptr;
  };
  wait.argument = &self;
  const Result result = Await(self, operation, wait);
  // A wake-up that it has taken must not be lost to a signal.
  return self.channel.exchange(nullptr) == nullptr ? Result::kDone : result;
}

int Wake(const void* channel, int most, uint32_t bits) {
  const auto waits = [&](const Thread* thread) {
    return thread->channel.load() == channel && (thread->channel_bits & bits) != 0;
  };
  int64_t waiters = std::ranges::count_if(LiveThreads(), waits);
  int woken = 0;
  for (Thread* thread : LiveThreads()) {
    if (woken >= most || waiters <= 0 || !waits(thread)) continue;
    // Each waiter is as likely as any other.
    const int64_t wanted = most - woken;
    if (wanted >= waiters || static_cast<int64_t>(world_random.Below(waiters)) < wanted) {
      thread->channel.store(nullptr);
      ++woken;
    }
    --waiters;
  }
  return woken;
}

Thread& PrepareThread(const Thread& parent) {
  if (free_threads == nullptr && pool_used == kMostThreads) EndRun(Ending::kTooManyThreads);
  Thread& child = free_threads != nullptr ? *std::exchange(free_threads, free_threads->next_free)
                                          : pool[pool_used++];
  __builtin_memset(static_cast<void*>(&child), 0, sizeof(child));
  child.blocked_signals = parent.blocked_signals;
  return child;
}

void AdmitThread(Thread& child) {
  child.number = ++journal::summary().thread_count;
  child.pending = {.kind = Kind::kStart, .thread = child.number};
  live[live_count++] = &child;
  NoteThread(child);
}

void DropThread(Thread& child) { child.next_free = std::exchange(free_threads, &child); }

void BeginThread(Thread& self) {
  self.kernel_id.store(static_cast<int32_t>(SystemCall(SYS_gettid)));
  HoldLife(self);
  this_thread = &self;
  Park(self);
  self.blocked_signals = BlockedSignals();
  Perform(self, Result::kDone);
  Leave(self);
  DeliverQueued(self, Interruption::kNever);
}

void EndThread(Thread& self) {
  Enter(self);
  SetPending(self, {.kind = Kind::kEnd});
  Perform(self, Result::kDone);
  self.steps.fetch_add(1);
  live_count = std::remove(live, live + live_count, &self) - live;
  this_thread = nullptr;
  if (live_count == 0) return running.store(nullptr);
  Thread& next = ChooseNext(self, true);
  self.number = 0;
  dying = &self;
  Grant(next);
}

std::span<Thread* const> LiveThreads() { return {live, live_count}; }

Thread* FindThread(pthread_t handle) {
  const auto found = std::ranges::find(LiveThreads(), handle, &Thread::handle);
  return found != LiveThreads().end() ? *found : nullptr;
}

Random& WorldRandom() { return world_random; }

Thread* Running() { return running.load(); }

void TakeTurnFrom(Thread& thread, uint64_t system_call, uintptr_t stack, uintptr_t code) {
  Phase expected = Phase::kRunning;
  if (!thread.phase.compare_exchange_strong(expected, Phase::kAway)) return;
  Summary& summary = journal::summary();
  summary.outside |= kUnmodelledCall;
  summary.unmodelled[system_call / 64 % std::size(summary.unmodelled)] |= uint64_t{1}
                                                                          << system_call % 64;
  SetPending(thread, {.kind = Kind::kUnmodelled, .object = system_call});
  journal::Locate({code, stack, 0}, false, thread.pending);
  thread.wait = {};
  thread.steps.fetch_add(1);
  thread.repetition.Progress();
  AddBlocked(thread);
  Grant(ChooseNext(thread, true));
}

void EndRun(Ending ending) {
  for (const Thread* thread : LiveThreads()) {
    if (IsBlocked(*thread) || thread->pending.kind == Kind::kUnmodelled) {
      AddBlocked(*thread);
    } else {
      journal::Add(thread->pending).result = Result::kPending;
    }
  }
  journal::summary().ending = ending;
  // A debugger stops here, with every thread where it waits.
  DieOf(SIGABRT);
}

}  // namespace racehive::sim
