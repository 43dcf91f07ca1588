#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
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

enum class AccessMode : uint8_t {
  kRead,
  kWrite,
  kAtomicRead,
  // Also the use of a mutex, semaphore or condition variable, which conflicts only with plain
  // accesses, its initialisation and its destruction.
  kAtomicWrite,
  // An atomic write if it succeeds, and an atomic read if not.
  kCompareExchange,
  // A write, unless it stores the value that is already there.
  kVtableWrite,
  kFree,
};

// How many bytes are certainly accessed.
enum class Extent : uint8_t {
  kConstant,  // `bytes`. A container call touches the container's first byte.
  kValue,     // `length` bytes.
  kString,    // The string at the address with its terminator, but at most `length` if that is set.
  kResult,    // The call's result plus `bytes`, but at most `length` if set. None if negative.
  kTerminator,  // The byte that ends the string at the address.
  kHeapBlock,   // The whole block that starts at the address.
  kStream,  // The first byte of a C++ stream, unless it is a standard one, which is thread-safe.
  // These stop where the call does, and after `length` bytes if that is set.
  kCompared,        // The string at the address, until it differs from the string `with`.
  kSearched,        // The bytes at the address, up to the first that is `with`.
  kSearchedString,  // The same, but not past a terminator.
  kNumber,          // Blanks, a sign, digits of the base `with`, and the byte that ends them.
  // The buffers that the address describes. A write covers only as many bytes as the call returns.
  kIoVector,  // `with` of struct iovec.
  kMessage,   // A struct msghdr.
};

inline bool IsScattered(Extent extent) { return extent >= Extent::kIoVector; }

// Memory that a call certainly touches.
struct MemoryEffect {
  AccessMode mode = AccessMode::kRead;
  // None for the function's hidden state, for which its own address stands.
  Operand address;
  Extent extent = Extent::kConstant;
  uint64_t bytes = 0;
  Operand length;
  // Stands for `length` if it is not zero.
  uint64_t limit = 0;
  // What the extent names. For `kValue` and `kResult`, the size of what they count, if not bytes.
  Operand with;
  // Stands for `with` if it is not zero.
  uint64_t with_number = 0;
  bool if_zero = false;
  bool after_call = false;
};

// Where a call lets pointers go. Only the analysis reads these.
enum class FlowRole : uint8_t {
  kReturns,  // The result points into `first`.
  kFresh,    // `first` is memory that nothing else points to.
  kCopies,   // Bytes move to the memory at `first` from that at `second`.
  kStores,   // `second` is stored in the memory at `first`.
  kKeeps,    // The library may do with `first` what unknown code may.
  kShares,   // The same with `first` and the result, if the mmap flags `second` may share them.
  kCalls,    // Calls `first` before it returns, with pointers into any of its other arguments.
  kAtExit,   // Calls `first` with `second` when the process or the thread ends.
  kStarts,   // Calls `first` with `second` on some other thread, any number of times.
  kHandlesSignal,  // The same, but it may also interrupt any thread.
};

struct FlowEffect {
  FlowRole role;
  Operand first;
  Operand second;
};

// What is known of one library function. A function with a model and no `sync` orders nothing.
struct FunctionModel {
  llvm::SmallVector<SyncEffect, 1> sync;
  // It may also synchronise in ways that `sync` does not describe, as unknown code may.
  bool opaque = false;
  llvm::SmallVector<MemoryEffect, 1> memory;
  llvm::SmallVector<FlowEffect, 1> flow;
  // The printf format, whose `%s` arguments are read.
  Operand format;
  // The scanf format, whose later arguments are written, as many as the result counts.
  Operand scan_format;
  // Names the static buffer that it returns, if other functions return it too.
  std::string buffer;
  // It comes from the user's file, so it also describes a function that the program defines.
  bool from_user = false;
};

// How the members of a class, or a free function, are treated.
enum class TypeRole : uint8_t {
  kContainer,   // Not thread-safe: each call reads or writes the object.
  kThreadSafe,  // No call is an access.
  kInternal,    // Part of the implementation of one of those.
  kOperator,    // A free function that reads or writes the containers that it is passed.
};

struct TypeModel {
  TypeRole role = TypeRole::kContainer;
  // Members that only read, although they are not const.
  std::vector<std::string> readers;
  // Holds no objects of the user's, so no call keeps a pointer or runs the user's code.
  bool flat = false;
};

// A function seen as a part of a modelled type.
struct ApiFunction {
  // Accesses in its body are covered by those of the calls to the type's API.
  bool hides_body = false;
  bool flat = false;
  bool thread_safe = false;
  llvm::SmallVector<MemoryEffect, 2> memory;
};

// The entries of one or more model files. A name that ends in `*` is a prefix.
struct ModelEntries {
  llvm::StringMap<FunctionModel> functions;
  llvm::StringMap<TypeModel> types;
};

// Library knowledge: the built-in models, extended by a user's. Immutable, so thread-safe.
class LibraryModel {
 public:
  // `user_models` is the text of a user's file, or empty. The error names the line.
  static llvm::Expected<std::unique_ptr<LibraryModel>> Create(llvm::StringRef user_models);

  // Null for a function that has no model.
  const FunctionModel* Find(const llvm::Function& function) const;

  // Empty for a function that belongs to no modelled type.
  ApiFunction FindApi(const llvm::Function& function) const;

 private:
  template <typename Model>
  const Model* Lookup(const llvm::StringMap<Model>& entries, llvm::StringRef name) const;

  ModelEntries entries_;
  // The lengths of the prefixes among the entries, longest first.
  std::vector<size_t> prefix_lengths_;
  FunctionModel no_effects_;
};

}  // namespace racehive
