// The state that all instrumented modules of a process share. It is mapped once and never torn
// down. Every part starts as zeroed memory, and costs only the pages that it touches.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "agent/runtime/abi.h"
#include "agent/runtime/access_table.h"
#include "agent/runtime/clock.h"
#include "agent/runtime/control_file.h"
#include "agent/runtime/depot.h"
#include "agent/runtime/system.h"
#include "agent/runtime/unwinder.h"

namespace racehive::runtime {

// Modules with another layout of this state do not share it.
inline constexpr uint32_t kStateVersion = 1;

struct Confinement;
struct Handover;
struct PauseTask;

// A pause that is due at the thread's next release, and the bytes that it is about.
struct DelayedPause {
  PauseTask* task;
  uintptr_t address;
  uint64_t size;
};

struct HeldLock {
  uintptr_t address;
  control::Frame taken;
  bool shared;
};

// Written by its own thread, and read by others once that has ended.
struct alignas(64) Thread {
  uintptr_t pointer;
  Thread* next;
  int32_t kernel_id;
  // From 1, in the order in which threads were met.
  uint32_t number;
  uint32_t epoch;
  // An access has been recorded in this epoch, so the next release must begin another.
  bool accessed;
  // Inside the runtime, which a signal handler may interrupt.
  bool busy;
  uint8_t visits;
  uint8_t lock_count;

  int64_t unpaid_ticks;
  int64_t unpaid_window_ticks;

  // As they were when a call with after-call sites began.
  uint32_t call_epoch;
  uint32_t call_window;
  uint64_t call_ticks;

  // Set while another thread waits for this one to move on.
  Handover* handover;
  DelayedPause delayed;

  // The object of its last hook, if that was a release, and the phase that it then had.
  uintptr_t barrier;
  uint32_t barrier_phase;

  // Its last acquire, until it releases the same object. That may be a lock of the program's own.
  struct {
    uintptr_t object;
    uintptr_t return_address;
  } acquired;

  // The window in which `locks` were taken, and their name in the depot, or 0 if not yet saved.
  uint32_t locks_window;
  uint32_t locks_name;
  // The window of its last hook.
  uint32_t hook_window;
  HeldLock locks[control::kHeldLocks];

  History history;

  uint32_t lane() const { return number % kLanes; }
};

// What a new thread inherits.
struct Birth {
  // Zero when free.
  std::atomic<uintptr_t> key;
  void* start;
  void* argument;
  uint64_t stack_size;
  uint32_t origin;
  History history;
};

struct Threads {
  static constexpr uint32_t kMost = 32768;

  std::atomic<uint32_t> lock;
  Loose<uint32_t> met;
  Loose<uint32_t> main_number;
  uint32_t allocated;
  uint32_t next_sweep;
  Thread* unused;
  // The latest epoch of each lane.
  std::atomic<uint32_t> epochs[kLanes];
  Thread* by_pointer[509];
  // A thread's number above the name of the stack that started it.
  Loose<uint64_t> origins[1024];
  Birth births[256];
  Thread pool[kMost];
};

struct Barrier {
  std::atomic<uint32_t> phase;
  // The lineage of every thread that has come to it.
  SharedClock arrived;
  // As they were when the last phase ended.
  SharedClock seen;
  SharedClock lineage;
};

struct Tracking {
  // Odd while happens-before is tracked. Only accesses of one window can be compared.
  std::atomic<uint32_t> window;
  // The round in which tracking used up its share.
  Loose<uint32_t> closed_round;
  Loose<int64_t> spent_ticks;
  // Stands for every object that unknown code may use.
  alignas(64) SharedClock unknown;
  // What every release fence has published.
  SharedClock fences;
  Barrier barriers[61];
  SyncObject kernel;
  SyncObject objects[4093];
};

struct SiteState {
  Loose<uint64_t> id;
  Loose<uint32_t> trial;
  Loose<uint32_t> hits;
  Loose<uint32_t> round;
  Loose<uint32_t> round_hits;
  // The first thread of the trial, or `kManyThreads`.
  Loose<uint32_t> thread;
  // Added to the gaps of its pairs after a collision, which has pushed the threads together. They
  // would otherwise pass for the program's own, and misdirect later pauses.
  Loose<uint32_t> gap_penalty;
  // Hits to come whose stacks a report needs.
  Loose<uint16_t> wanted_stacks;
  Loose<uint8_t> module;
  // Whether it has been reached with a lock held, and with none.
  Loose<bool> locked;
  Loose<bool> unlocked;

  static constexpr uint32_t kManyThreads = UINT32_MAX;
};

struct Sites {
  static constexpr uint32_t kMost = 1 << 15;

  std::atomic<uint32_t> count;
  // Indexes in `states`, by a hash of the id, so that copies of a site share a state.
  std::atomic<uint16_t> by_id[kMost / 2];
  SiteState states[kMost];
};

// One access, as the stages see it.
struct Access {
  uintptr_t address;
  uint64_t size;
  // Without the mask, which depends on the granule.
  Record record;
};

// A paused thread. `state` counts up through the stages, so a reader can tell that it changed.
struct Watch {
  enum Stage : uint32_t { kFree, kPreparing, kWaiting, kClaimed, kMet, kStages = 8 };

  std::atomic<uint32_t> state;
  Access access;
  control::Pause pause;
  Loose<int64_t> deadline;
  Handover* handover;
};

// Puts the two threads of a collision in order.
struct Handover {
  enum Stage : uint32_t { kBegun, kWinnerResumed, kWinnerMovedOn, kLoserResumed };

  std::atomic<uint32_t> stage;
  bool forced;
  abi::Mode winner_mode;
};

struct PauseTask {
  control::Pause pause;
  Loose<uint32_t> next_arrival;
  Loose<uint32_t> lock_arrivals;
  Loose<uint32_t> tries;
  Loose<uint32_t> next_repeat;
  Loose<uint32_t> repeats;
  // Its site has been reached, or its partner has waited for that.
  Loose<bool> begun;
  Loose<bool> done;
};

struct Steering {
  std::atomic<uint32_t> paused_threads;
  Loose<uint32_t> task_count;
  Loose<bool> before_locks;
  Loose<int64_t> trial_start_micros;
  std::atomic<uint32_t> handover_count;
  Handover handovers[16];
  Watch watches[4];
  PauseTask tasks[control::kPlannedPauses];
};

// How often something has been seen in this trial. A key that is pushed out starts again.
struct Count {
  Loose<uint32_t> key;
  Loose<uint32_t> value;
};

// Wiped in the child of a fork, which then joins as a process of its own.
struct alignas(control::kPageSize) Life {
  // Guards joining, the list of modules, their tracking flags and the change of trial.
  std::atomic<uint32_t> lock;
  std::atomic<control::Slot*> slot;
  int32_t pid;
  Loose<uint32_t> header_round;
  Loose<uint32_t> trial;
  // Added to the header's round.
  Loose<uint32_t> own_rounds;
  // Picks the addresses that hot sites see, and the bits that stand for locks.
  Loose<uint64_t> seed;
  // Null until the program confines an object.
  std::atomic<Confinement*> confinement;

  Steering steering;
  Tracking tracking;
  Sites sites;
  Count counts[16381];
  UnwindCache unwind_cache;
  Depot depot;
  AccessTable table;
  Threads threads;
};

struct LoadedModule {
  // Zero once it is unloaded.
  Loose<uintptr_t> size;
  uintptr_t base;
  const uint8_t* unwind_index;
  uint8_t* tracking;
  uint8_t* flags;
  uint32_t flag_bytes;
  // Where its flags are in the slot.
  uint32_t flag_offset;
  // Its `abi::kTrustingSection`, sorted. Empty if it exports none of those functions.
  std::span<const uint64_t> trusting;
};

struct Process {
  uint64_t identity;
  control::File* file;
  // Until it claims its first slot, how many processes it was admitted for.
  uint32_t stands_for;
  // Some synchronisation may have no hook, so only collisions prove anything.
  Loose<bool> blind;
  // Calls of dlopen under way, whose libraries may yet turn out to make it so.
  std::atomic<uint32_t> loading;
  // Whether malloc_usable_size knows the blocks of malloc, and those of operator new.
  bool sizes_malloc_blocks;
  bool sizes_new_blocks;
  // What reading the clock costs.
  int64_t clock_ticks;
  uint32_t flag_bytes;
  std::atomic<uint32_t> module_count;
  LoadedModule modules[control::kModules];
  control::Module names[control::kModules];
  Life life;

  control::Header& header() const { return file->header; }
  const control::Plan& plan() const { return file->plans[life.trial.get() % 2]; }
  control::Slot& slot() const { return *life.slot.load(std::memory_order_relaxed); }
  uint32_t round() const {
    return header().round.load(std::memory_order_relaxed) + life.own_rounds.get();
  }
  bool lean() const {
    return header().allowed_ticks.load(std::memory_order_relaxed) <=
           header().reserved_ticks.load(std::memory_order_relaxed);
  }
  bool sees_all_order() const { return loading.load() == 0 && !blind.get(); }
  bool spent() const { return header().allowed_ticks.load(std::memory_order_relaxed) <= 0; }
};

// This copy of the runtime. Other copies find it through an ELF note.
struct Module {
  // Null without an agent, and then everything is inert.
  Process* process;
  uint32_t index;
  bool started;
};

extern "C" [[gnu::visibility("hidden")]] Module __racehive_module;

inline Process& TheProcess() { return *__racehive_module.process; }
inline Life& TheLife() { return TheProcess().life; }

}  // namespace racehive::runtime
