// What counts as an access. The analyzer and the plugin both enumerate a function's unoptimised IR
// with this code, so they cannot disagree.
#pragma once

#include <cstdint>
#include <vector>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Instruction.h"
#include "static-analyzer/library_model.h"

namespace racehive {

struct Access {
  uint64_t site = 0;
  AccessMode mode = AccessMode::kRead;
  // Dominates the instruction, or is the call itself when `after_call` is set.
  llvm::Value* address = nullptr;
  Extent extent = Extent::kConstant;
  uint64_t bytes = 0;
  llvm::Value* length = nullptr;
  llvm::Value* with = nullptr;
  // It happens only if the call returns zero.
  bool if_zero = false;
  // The call blocks or decides the extent. It is recorded on return, and never collides.
  bool after_call = false;
};

// An atomic operation, a fence, a call, inline assembly, or a load or store that has an access. Of
// the intrinsics, only those that copy or fill memory count.
struct Operation {
  uint64_t id = 0;
  llvm::Instruction* instruction = nullptr;
  // Without accesses to constants and to local variables whose address is never taken. Empty inside
  // the implementation of a type that is modelled at its API.
  llvm::SmallVector<Access, 1> accesses;
};

// Hashes the unit's main file, with links resolved, as a path relative to `root`.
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

// The function that a call names, through aliases and mismatched prototypes. Null if indirect.
llvm::Function* DirectCallee(const llvm::CallBase& call);

// The callee's model, if it has one and the call passes the operands that it names.
const FunctionModel* ModelOfCall(const llvm::CallBase& call, const LibraryModel& model);

}  // namespace racehive
