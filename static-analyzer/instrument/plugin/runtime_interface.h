// Emits the data and the calls that agent/runtime/abi.h defines.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/PointerIntPair.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {

// Declares a function of the runtime, with the types of `arguments`.
llvm::Function* DeclareRuntimeFunction(llvm::Module& module, llvm::StringRef name,
                                       llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

// Calls one of the runtime's `preserve_most` functions.
llvm::CallInst* CallRuntime(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::ArrayRef<llvm::Value*> arguments);

// Whether the byte at `guard` is set right now.
llvm::Value* EmitIsSet(llvm::IRBuilderBase& builder, llvm::Value* guard);
// The weights of a branch on that answer.
llvm::MDNode* GuardWeights(llvm::LLVMContext& context, bool expect_set = false);
// Moves the fixed-size allocas to the top of the entry block. Below a guard they would be dynamic.
void GatherAllocas(llvm::Function& function);

llvm::Constant* TrackingGuard(llvm::Module& module);
llvm::Value* ArmedGuard(llvm::IRBuilderBase& builder, llvm::Value* site);

struct Region {
  llvm::GlobalVariable* flag;
  llvm::GlobalVariable* descriptor;

  void EmitEnter(llvm::IRBuilderBase& builder) const {
    CallRuntime(builder, "__racehive_enter", {descriptor});
  }
};

// A site, and whether a smaller region holds it too.
using RegionSite = llvm::PointerIntPair<llvm::GlobalVariable*, 1, bool>;

// Makes the sites and regions of one function.
class FunctionData {
 public:
  // With `link_time_optimised`, the function may yet be inlined into others. Otherwise its data
  // joins its comdat, and the linker drops both together.
  FunctionData(llvm::Function& function, bool link_time_optimised);

  llvm::Comdat* comdat() const { return comdat_; }
  llvm::GlobalVariable* SiteFor(const llvm::CallInst& access);
  Region AddRegion(llvm::ArrayRef<RegionSite> sites);

 private:
  llvm::GlobalVariable* AddVariable(llvm::Constant* value, llvm::StringRef name, size_t alignment);

  llvm::Module& module_;
  llvm::Comdat* comdat_;
  llvm::DenseMap<std::pair<uint64_t, uint64_t>, llvm::GlobalVariable*> sites_;
};

}  // namespace racehive::plugin
