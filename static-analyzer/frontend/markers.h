// The front end rewrites a module so that every site and every effect of a library is a call to a
// marker. Markers survive inlining and simplification, and are then all that a summary must read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "proto/summary.pb.h"

namespace racehive::frontend {

// The constant part of a marker. Its operands are, by `op`:
//   ACCESS, SYNC, UNLOCK       the address
//   LOCK                       the address, and with a condition the value that must meet it
//   HEAP, UNKNOWN, EXIT, ...   none
//   COPY                       the values that the result may be
//   INDEX                      the pointer that the result points near, or with no result,
//                              one whose memory may change
//   ESCAPE, JOIN               the value
//   SPAWN                      the argument, then the functions
//   AT_EXIT, AT_THREAD_EXIT    the function and its argument
struct Marker {
  summary::Op op = summary::COPY;
  uint64_t id = 0;
  uint64_t size = 0;
  AccessKind kind = READ;
  summary::Condition condition = summary::ALWAYS;
  uint32_t flags = 0;
  std::string label;
  std::string call;
};

class Markers {
 public:
  explicit Markers(llvm::Module& module);

  // `result` is null for no result.
  llvm::CallInst* Insert(llvm::IRBuilder<>& builder, Marker marker,
                         llvm::ArrayRef<llvm::Value*> operands = {}, llvm::Type* result = nullptr);

  // Null if the value is not a marker. Valid until the next `Insert`.
  Marker* Find(const llvm::Value& value);

  // Inlined copies of a marker share its constant part. This gives one copy its own.
  Marker& Unshare(llvm::CallBase& marker);

  static llvm::Value* OperandOf(const llvm::CallBase& marker, unsigned position) {
    return position + 1 < marker.arg_size() ? marker.getArgOperand(position + 1) : nullptr;
  }

  // A function that does nothing, but may throw. It keeps the handlers of a call that is gone.
  llvm::Function& thrower() const { return thrower_; }

  // Memory of the library's own that `function` uses or returns.
  llvm::GlobalVariable& StaticMemoryOf(llvm::StringRef function);

  // Notes on a real instruction, which follow it when it is inlined.
  static void SetOperation(llvm::CallBase& call, uint64_t operation);
  static uint64_t OperationOf(const llvm::CallBase& call);
  static void SetModelled(llvm::CallBase& call);
  static bool IsModelled(const llvm::CallBase& call);
  static void SetNeedsHooks(llvm::Function& stand_in);
  static bool NeedsHooks(const llvm::Function& function);
  static void SetBucket(llvm::Instruction& element);
  static bool IsBucket(const llvm::Value& element);

  static constexpr llvm::StringLiteral kStaticMemoryPrefix = "racehive.static.";
  static constexpr llvm::StringLiteral kStandInPrefix = "racehive.library.";

 private:
  llvm::Module& module_;
  llvm::Function& marker_;
  llvm::Function& thrower_;
  std::vector<Marker> markers_;
};

}  // namespace racehive::frontend
