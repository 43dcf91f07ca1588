// The control file: the memory that an agent shares with instrumented processes.
//
//   Header       written by the agent, except that processes spend the allowances
//   Plan[2]      written by the agent, which fills the idle one and then raises `trial`
//   Slot[128]    one for each process
//
// A process claims a slot by swapping its id into `owner`. It then writes everything in the slot
// but `flags` and the rings' tails. The agent frees the slot once the process is gone. Nobody waits
// for anybody, and neither side trusts a count or an index that it reads here.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "agent/runtime/abi.h"

namespace racehive::control {

// "racehiv" and the version. A runtime ignores a file of another version.
inline constexpr uint64_t kMagic = 0x0176696865636172;

inline constexpr char kPathVariable[] = "RACEHIVE_CONTROL";
// The default path has the user's id between these.
inline constexpr char kDefaultPathStart[] = "/dev/shm/racehive-";
inline constexpr char kDefaultPathEnd[] = "/control";

inline constexpr size_t kPageSize = 4096;
inline constexpr uint32_t kSlots = 128;
inline constexpr uint32_t kModules = 64;
inline constexpr uint32_t kFlagBytes = 32 * kPageSize;
inline constexpr uint32_t kPlannedSites = 16384;
inline constexpr uint32_t kPlannedPauses = 512;
inline constexpr uint32_t kEvents = 8192;
inline constexpr uint32_t kStackDepth = 23;
inline constexpr uint32_t kHeldLocks = 6;
// Only stacks tell apart the lines that reach one site in a library, and each is a violation.
inline constexpr uint32_t kStacksPerViolation = 64;
inline constexpr uint32_t kLongestPauseMicros = 10'000'000;
inline constexpr uint32_t kUnsampled = UINT32_MAX;

// Costs and gaps are measured in ticks of the time-stamp counter. Gaps drop this many low bits.
inline constexpr int kGapShift = 10;
inline uint64_t Ticks() { return __builtin_ia32_rdtsc(); }

struct Header {
  uint64_t magic;
  // Slots whose pages are allocated. Touching others could fault when the file system is full.
  std::atomic<uint32_t> usable_slots;
  // The current plan is `plans[trial % 2]`.
  std::atomic<uint32_t> trial;
  // Raised, with every flag set, to give all sites a new quota.
  std::atomic<uint32_t> round;
  // Hits of one site that are seen in one round, or `kUnsampled`.
  std::atomic<uint32_t> quota;
  // The first hits of a site in a trial, which are seen with their stacks whatever the quota.
  std::atomic<uint32_t> cold_hits;
  // What tracking happens-before may cost a process in one round.
  std::atomic<int64_t> window_ticks;
  // The last part of `allowed_ticks`, which hot code leaves for cold.
  std::atomic<int64_t> reserved_ticks;
  // While `allowed_ticks` is spent, only one new process in this many joins.
  std::atomic<uint32_t> admit_one_in;

  // Processes do nothing while this is spent.
  alignas(64) std::atomic<int64_t> allowed_ticks;
  std::atomic<int64_t> allowed_pause_micros;
};

// As `Order` in task.proto.
enum class Order : uint32_t { kNatural, kPausedFirst, kArriverFirst };

enum class PausePoint : uint16_t { kAccess, kLock, kNextRelease };

// As `Pause` in task.proto.
struct Pause {
  uint64_t site;
  uint64_t partner;
  // The call, for a pause before a lock.
  uint64_t lock_module;
  uint32_t lock_offset;
  uint32_t first_micros;
  uint32_t max_micros;
  uint32_t skip;
  Order order;
  PausePoint point;
  uint8_t only_unlocked;
  uint8_t repeats;
};

struct Plan {
  uint64_t seed;
  uint32_t every_site;
  uint32_t detect;
  // Track from the start, and not from the first access, so that the locks held then are known.
  uint32_t track_at_once;
  uint32_t concurrent_pauses;
  // No pause lasts longer, even one that waits for an earlier one to end.
  uint32_t longest_micros;
  uint32_t pause_count;
  uint32_t site_count;
  // Both sorted by site.
  Pause pauses[kPlannedPauses];
  uint64_t sites[kPlannedSites];
};

// A return address: an index in `Slot.modules` above an offset in that module. Zero is none.
using Frame = uint64_t;
constexpr Frame MakeFrame(uint64_t module, uint32_t offset) { return module << 32 | offset; }
constexpr uint32_t ModuleOf(Frame frame) { return frame >> 32; }
constexpr uint32_t OffsetOf(Frame frame) { return static_cast<uint32_t>(frame); }

enum class EventKind : uint32_t {
  kReached,
  kReachedByAnother,
  // `amount` is the pause's length in microseconds.
  kTimeout,
  // `site` was paused, and `other` arrived. `amount` is the `Order`.
  kForced,
  // Two threads touched the same bytes, at `site` and then at `other`, `amount` more times.
  kUntracked,
  kGuarded,
  kOrdered,
  kSuspected,
  kRaced,
  // `other` broke the confinement declared at `site`, `amount` more times.
  kViolated,
};

struct Event {
  EventKind kind;
  uint32_t amount;
  uint64_t site;
  uint64_t other;
  uint32_t gap;
  uint32_t earlier_arrivals;
  Frame first_lock;
};

struct Stack {
  uint64_t depth;
  Frame frames[kStackDepth];
};

struct HeldLock {
  Frame taken;
  // Equal numbers within one race are the same lock.
  uint32_t number;
  uint32_t shared;
};

struct Access {
  uint64_t site;
  abi::Mode mode;
  uint8_t main_thread;
  uint8_t lock_count;
  uint32_t size;
  uint32_t thread;
  Stack stack;
  Stack thread_origin;
  HeldLock locks[kHeldLocks];
};

// As `Proof` in evidence.proto.
enum class Proof : uint32_t { kCollision = 1, kHappensBefore, kConfinement };

struct Race {
  Proof proof;
  Access first;
  Access second;
};

// Many writers and one reader. A writer drops its value when the ring is full.
template <typename T, uint32_t kCapacity>
class Ring {
 public:
  // `fill` writes the value in place, since the writer's stack may be tiny.
  template <typename Fill>
  bool Push(Fill fill) {
    uint32_t position = head_.load(std::memory_order_relaxed);
    do {
      if (position - tail_.load(std::memory_order_acquire) >= kCapacity) return false;
    } while (!head_.compare_exchange_weak(position, position + 1, std::memory_order_relaxed));
    Cell& cell = cells_[position % kCapacity];
    fill(cell.value);
    cell.written.store(position + 1, std::memory_order_release);
    return true;
  }

  // Stops at a value that is still being written, unless the writers are gone.
  template <typename Take>
  void Drain(bool writers_gone, Take take) {
    uint32_t position = tail_.load(std::memory_order_relaxed);
    const uint32_t head = head_.load(std::memory_order_relaxed);
    for (uint32_t taken = 0; taken < kCapacity && position != head; ++taken, ++position) {
      Cell& cell = cells_[position % kCapacity];
      if (cell.written.load(std::memory_order_acquire) == position + 1) {
        // A copy, so that what the reader has checked cannot change.
        take(T(cell.value));
      } else if (!writers_gone) {
        break;
      }
    }
    tail_.store(position, std::memory_order_release);
  }

 private:
  struct Cell {
    std::atomic<uint32_t> written;
    T value;
  };

  std::atomic<uint32_t> head_;
  std::atomic<uint32_t> tail_;
  Cell cells_[kCapacity];
};

struct Module {
  uint64_t id;
  uint64_t build;
  // Read on this machine only.
  char path[1008];
};

struct alignas(kPageSize) Slot {
  // The modules' flag sections are mapped onto these pages.
  uint8_t flags[kFlagBytes];

  // A process id, or zero.
  std::atomic<int32_t> owner;
  std::atomic<uint32_t> flag_bytes;
  std::atomic<uint32_t> module_count;
  std::atomic<uint32_t> paused;
  // Written at exit, when the agent can no longer ask the kernel.
  std::atomic<int64_t> cpu_micros;
  // The `admit_one_in` under which it joined, or 1.
  std::atomic<uint32_t> stands_for;
  // Lets a module find the process's state when every earlier one has been unloaded.
  std::atomic<uint64_t> identity;
  std::atomic<uint64_t> state_address;

  Module modules[kModules];
  Ring<Event, kEvents> events;
  Ring<Race, 128> races;
};

struct File {
  Header header;
  Plan plans[2];
  Slot slots[kSlots];
};

}  // namespace racehive::control
