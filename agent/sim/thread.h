#pragma once

#include <pthread.h>
#include <ucontext.h>

#include <atomic>
#include <cstdint>

#include "agent/sim/record.h"
#include "agent/sim/repetition.h"

namespace racehive::sim {

inline constexpr int64_t kNever = INT64_MAX;

// The program's call of one of our functions.
struct Call {
  const void* frame = nullptr;
  // The words below `frame` in which the function has saved its caller's registers.
  uint32_t saved_words = 0;
  // In place of those, where a signal found the thread.
  const mcontext_t* interrupted = nullptr;
};

// For the function that the program called. All five callee-saved registers go onto the stack.
#define RH_CALL (__builtin_unwind_init(), ::racehive::sim::Call{__builtin_frame_address(0), 5})

struct Operation {
  Kind kind;
  uint64_t object = 0;
  uint64_t size = 0;
  uint64_t value = 0;
  Call call;
};

// Whether the handler of a signal ends a wait.
enum class Interruption : uint8_t { kNever, kUnlessRestarted, kAlways };

struct Wait {
  // Whether the thread can go on. Any thread may ask, so it has no effect. Null: at once.
  bool (*ready)(const void* argument) = nullptr;
  const void* argument = nullptr;
  // The number of the one thread that stands in the way, or zero.
  uint32_t (*blocker)(const void* argument) = nullptr;
  int64_t deadline = kNever;
  Interruption interruption = Interruption::kNever;
  bool cancellable = false;
};

enum class Phase : uint32_t {
  // Parked, or choosing the next thread.
  kInScheduler,
  // It has the turn, and runs the program's code.
  kRunning,
  // The same, in a call of the C library that may wait a moment but needs no other turn.
  kUnwatched,
  // It blocked in the kernel, and the watchdog gave its turn away.
  kAway,
};

// Only the thread that has the turn touches what is not atomic.
struct Thread {
  // From 1, in the order of creation. Zero once it has ended.
  uint32_t number;
  std::atomic<int32_t> kernel_id;
  pthread_t handle;
  void* (*start)(void*);
  void* argument;
  // Robust, and held for life, so that another thread can wait until this one is quite gone.
  pthread_mutex_t life;
  Thread* next_free;

  std::atomic<Phase> phase;
  std::atomic<uint32_t> turn;
  // The switch points that it has reached.
  std::atomic<uint64_t> steps;

  // What it does when it next runs.
  Event pending;
  Wait wait;
  // The condition variable, barrier or futex on which it waits to be woken, or null.
  std::atomic<const void*> channel;
  uint32_t channel_bits;

  uint64_t blocked_signals;
  // Sent by another thread of the program. It raises them itself, in its turn.
  uint64_t queued_signals;
  bool queued_cancel;
  // A handler has run for a signal from outside.
  std::atomic<bool> interrupted;
  // The watchdog's signal has come, which interrupts nothing.
  std::atomic<bool> sampled;

  // While it holds the lock of a stream, which the C library takes behind our back.
  uint32_t stream_locks;
  // One more than the index of a write whose value is yet to be recorded.
  uint64_t unread_write;
  uint32_t clock_reads;
  uint64_t fault_chances;
  Repetition repetition;

  // The strategy's: the highest that can run does.
  int64_t priority;
  // The strategy's: it runs only if nothing else can.
  bool held;
};

}  // namespace racehive::sim
