// What `racehive sim` shares with its preloaded library: files in one folder, mapped by both.
//
//   settings    written by the command before a run; processes only count themselves in it
//   record.N    written by the Nth instrumented process, and read once the run is over
//   files/      the overlay that takes the run's writes
#pragma once

#include <atomic>
#include <cstdint>

#include "agent/runtime/control_file.h"

namespace racehive::sim {

// "rhsimul" and the version.
inline constexpr uint64_t kMagic = 0x016c756d69736872;

inline constexpr char kFolderVariable[] = "RACEHIVE_SIM";
// Names the overlay's folder. Unset, the program writes real files.
inline constexpr char kOverlayVariable[] = "RACEHIVE_SIM_OVERLAY";
inline constexpr char kSettingsFile[] = "settings";
inline constexpr char kRecordFile[] = "record.";
inline constexpr char kOutputFile[] = "output";

inline constexpr uint32_t kRecordedProcesses = 256;
inline constexpr uint32_t kKeptEvents = 1 << 15;
inline constexpr uint32_t kKeptSwitches = 1 << 15;
inline constexpr uint32_t kTrailSteps = 4096;
inline constexpr uint32_t kEventFrames = 8;
inline constexpr uint32_t kMostThreads = 4096;

enum class Kind : uint8_t {
  kRead,
  kWrite,
  kAtomicRead,
  kAtomicWrite,
  kFree,
  kLock,
  kLockShared,
  kUnlock,
  kWait,
  kSignal,
  kSemaphoreWait,
  kSemaphorePost,
  kBarrier,
  kOnce,
  kFutexWait,
  kFutexWake,
  // The object of these two is the other thread's number.
  kSpawn,
  kJoin,
  kStart,
  kEnd,
  kExit,
  kSleep,
  kYield,
  // A loop with no switch point in it was interrupted.
  kSpin,
  kClock,
  // The object of these two is a descriptor.
  kReceive,
  kSend,
  kPoll,
  kChildWait,
  kSignalWait,
  kKill,
  // The object is the number of a system call that blocked.
  kUnmodelled,
  // The object is a `Fault`, and the value its error number, bytes or nanoseconds.
  kFault,
  // The object is the signal.
  kCrash,
};

constexpr bool IsAccess(Kind kind) { return kind <= Kind::kFree; }
constexpr bool IsRead(Kind kind) { return kind == Kind::kRead || kind == Kind::kAtomicRead; }
constexpr bool HasAddress(Kind kind) { return kind <= Kind::kFutexWake; }

// Whether the order of two operations on one address can matter.
constexpr bool Conflict(Kind a, Kind b) {
  const auto matters = [](Kind kind) { return HasAddress(kind) && kind != Kind::kUnlock; };
  const auto shares = [](Kind kind) { return IsRead(kind) || kind == Kind::kLockShared; };
  return matters(a) && matters(b) && !(shares(a) && shares(b));
}

// The last two are of operations that have not been done yet.
enum class Result : uint8_t { kDone, kFailed, kTimedOut, kInterrupted, kBlocked, kPending };

enum Fault : uint32_t { kIoError = 1, kShortTransfer = 2, kDroppedConnection = 4, kClockJump = 8 };

struct Event {
  Kind kind;
  Result result;
  bool has_value;
  uint32_t thread;
  // A hash of the innermost frames, which is the same in every run.
  uint32_t site;
  uint32_t size;
  uint64_t object;
  // What was read or written, the nanoseconds of a sleep, or the thread that blocks this one.
  uint64_t value;
  int64_t nanos;
  // How much the program had printed before. Only in a detailed run.
  uint64_t output_bytes;
  // Those in instrumented modules, which index `Record.modules`. Zero ends them.
  control::Frame frames[kEventFrames];
};

// At its `step`th switch point, `thread` gives way to `next` against the default order.
struct Switch {
  uint32_t thread;
  uint32_t next;
  uint64_t step;

  constexpr bool operator<(const Switch& other) const {
    return thread != other.thread ? thread < other.thread : step < other.step;
  }
};

struct Settings {
  uint64_t magic;
  uint64_t seed;
  // A set of `Fault`.
  uint32_t faults;
  // Also record written values and the place of output, which takes system calls.
  bool detailed;
  // How long in all a thread that could run may be passed over for one that sleeps.
  int64_t slack_nanos;
  std::atomic<uint32_t> processes;
  // This process follows `script`, which is sorted, and not the seed. `kNoProcess` if none does.
  uint32_t scripted_process;
  uint32_t script_length;
  Switch script[kKeptSwitches];

  static constexpr uint32_t kNoProcess = UINT32_MAX;
};

// Why the scheduler ended the process.
enum class Ending : uint32_t { kNone, kDeadlock, kLivelock, kUnmodelled, kTooManyThreads };

// What made a run depend on more than its seed.
enum Outside : uint32_t { kOutsideInput = 1, kUnmodelledCall = 2, kLongComputation = 4 };

struct Summary {
  Ending ending;
  // A set of `Outside`.
  uint32_t outside;
  // A hash of the program and its arguments.
  uint64_t identity;
  uint64_t steps;
  // A hash of every step's thread, kind and site.
  uint64_t digest;
  uint64_t event_count;
  uint64_t switch_count;
  uint32_t thread_count;
  uint32_t module_count;
  // It bound a socket to an address that a run beside it would want too.
  bool fixed_address;
  // A bit for each system call that blocked with no model.
  uint64_t unmodelled[8];
};

struct Record {
  Summary summary;
  uint64_t modules[control::kModules];
  // The digest after each of the first steps.
  uint16_t trail[kTrailSteps];
  // The first ones.
  Switch switches[kKeptSwitches];
  // The last ones, as a ring.
  Event events[kKeptEvents];
};

}  // namespace racehive::sim
