// Runs the program's threads one at a time. They are real threads, parked on futexes. The one that
// has the turn chooses the next at each switch point, so the scheduler's state needs no lock.
#pragma once

#include <cstdint>
#include <span>

#include "agent/sim/random.h"
#include "agent/sim/thread.h"

namespace racehive::sim {

// Makes the calling thread the only one, at the start and in the child of a fork.
void StartScheduler();
bool IsSimulating();

// The calling thread. Null if the call should go straight to the C library: outside a simulation,
// in a thread that the C library started, and in a handler that has interrupted the scheduler.
Thread* Self();

// A switch point. Returns when it is the thread's turn to do the operation, or to give up on it.
Result Await(Thread& self, const Operation& operation, const Wait& wait = {});
// The same, if the calling thread is scheduled.
inline void SwitchPoint(const Operation& operation) {
  if (Thread* self = Self()) Await(*self, operation);
}

// Keeps the watchdog from taking the thread's turn.
class Unwatched {
 public:
  explicit Unwatched(Thread& self) : self_(self) { Change(Phase::kRunning, Phase::kUnwatched); }
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched() { Change(Phase::kUnwatched, Phase::kRunning); }

 private:
  void Change(Phase from, Phase to) { self_.phase.compare_exchange_strong(from, to); }

  Thread& self_;
};

// Says how the operation just awaited went, and returns its event.
Event& Failed(Thread& self);
Event& Progressed(Thread& self);

// For `Wait.ready`.
bool IsNever(const void*);
// Waits until `Wake` names the channel, which the thread has already stored.
Result AwaitWake(Thread& self, const Operation& operation, Wait wait);
// Wakes at most `most` threads, chosen by the seed, and returns how many.
int Wake(const void* channel, int most, uint32_t bits = UINT32_MAX);

// A new thread is prepared, then started by the C library, and then admitted or dropped.
Thread& PrepareThread(const Thread& parent);
void AdmitThread(Thread& child);
void DropThread(Thread& child);
// The first and the last thing that a thread does.
void BeginThread(Thread& self);
void EndThread(Thread& self);

// In the order of creation.
std::span<Thread* const> LiveThreads();
Thread* FindThread(pthread_t handle);
// For choices that belong to the program's world and not to the schedule.
Random& WorldRandom();

// For the watchdog: the thread that has the turn, or null once all have ended.
Thread* Running();
// The watchdog's signal came too late, and must not pass for one of the program's.
void NoteStraySample();
// Gives away the turn of a thread that has blocked in the kernel.
void TakeTurnFrom(Thread& thread, uint64_t system_call, uintptr_t stack, uintptr_t code);

// Records what every thread waits for, and ends the process.
[[noreturn]] void EndRun(Ending ending);

}  // namespace racehive::sim
