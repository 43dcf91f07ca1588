// What counts as an access. The analyzer and the plugin both enumerate a function's unoptimised IR
// with this code, so they cannot disagree.
#pragma once

#include <cstdint>
#include <vector>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instruction.h"
#include "static-analyzer/library_model.h"

namespace racehive {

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
  kHeapBlock,  // The whole block that starts at the address.
};

struct Access {
  uint64_t site = 0;
  AccessMode mode = AccessMode::kRead;
  // Dominates the instruction, or is the call itself when `after_call` is set.
  llvm::Value* address = nullptr;
  Extent extent = Extent::kConstant;
  uint64_t bytes = 0;
  llvm::Value* length = nullptr;
  // The call blocks or decides the extent. It is recorded on return, and never collides.
  bool after_call = false;
};

// A load, store, atomic operation, call or piece of inline assembly.
struct Operation {
  uint64_t id = 0;
  llvm::Instruction* instruction = nullptr;
  // Without accesses to constants and to local variables whose address is never taken. Empty inside
  // the implementation of a type that is modelled at its API.
  llvm::SmallVector<Access, 1> accesses;
};

// Hashes the unit's main file, as a path relative to `root`.
uint64_t UnitId(const llvm::Module& module, llvm::StringRef root);

// Hashes the linkage name, and the unit if the function is local to it. Works on declarations.
uint64_t FunctionId(const llvm::Function& function, uint64_t unit);

struct FunctionOperations {
  // Hashes the function's id and the shape of its code, whatever the debug information. Ids of
  // operations and sites derive from it, so stale ones match nothing.
  uint64_t version = 0;
  std::vector<Operation> operations;
};

FunctionOperations EnumerateOperations(llvm::Function& function, uint64_t unit,
                                       const LibraryModel& model);

}  // namespace racehive
