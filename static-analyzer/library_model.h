#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/Error.h"

namespace racehive {

// A value at a call: an argument (counted in the IR, so `this` is 0) or the result.
struct Operand {
  static constexpr int kNone = -2;
  static constexpr int kResult = -1;

  int index = kNone;
  // The value is the pointer-sized word that the operand points to.
  bool indirect = false;
};

// What a function does to the order of threads, or to the life of memory.
enum class SyncRole : uint8_t {
  kLock,         // Takes the lock `object`.
  kLockShared,   // Takes it for reading.
  kUnlock,       // Gives it up, in whichever mode it is held.
  kWait,         // Gives up the lock `object`, and takes it again before returning.
  kRelease,      // Before the call, releases to `object`: sem_post, a barrier, a static's guard.
  kAcquire,      // After the call, acquires from `object`.
  kSend,         // Releases through the kernel: write, close, send.
  kReceive,      // Acquires through the kernel: read, accept, epoll_wait.
  kPosixCreate,  // Has the signature of pthread_create.
  kC11Create,    // Has the signature of thrd_create.
  kSpawn,        // Starts a thread that enters a `kThreadEntry` function with the same `object`.
  kThreadEntry,  // A defined function: the first that a spawned thread runs.
  kJoin,         // Waits for the thread whose pthread_t is `object`.
  kCancel,       // Cancels that thread.
  kOnce,         // Has the signature of pthread_once.
  kAllocate,     // `object` is new memory of `size` (times `count`) bytes, or else a new string.
  kFree,         // Ends the memory at `object`: `size` bytes, or else a whole heap block.
  kSleep,        // Blocks or yields, and orders nothing.
};

// When a call that can fail has had its effect.
enum class Success : uint8_t { kAlways, kZero, kNonZero };

struct SyncEffect {
  SyncRole role;
  Operand object;
  Operand size;
  Operand count;
  Success success = Success::kAlways;
};

// What is known of one library function. A function with a model and no `sync` orders nothing.
struct FunctionModel {
  llvm::SmallVector<SyncEffect, 1> sync;
  // It may also synchronise in ways that `sync` does not describe, as unknown code may.
  bool opaque = false;
};

// Library knowledge: the built-in models, extended by a user's. Immutable, so thread-safe.
class LibraryModel {
 public:
  // `user_models` is the text of a user's file, or empty. The error names the line.
  static llvm::Expected<std::unique_ptr<LibraryModel>> Create(llvm::StringRef user_models);

  // Null for a function that has no model.
  const FunctionModel* Find(const llvm::Function& function) const;
};

}  // namespace racehive
