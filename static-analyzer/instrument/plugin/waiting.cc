#include "static-analyzer/instrument/plugin/waiting.h"

#include "llvm/IR/InstIterator.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {

Waiting::Waiting(const llvm::Module& module, const LibraryModel& model) : model_(model) {
  llvm::SmallVector<const llvm::Function*> work;
  const auto add = [&](const llvm::Function* function) {
    if (waiting_functions_.insert(function).second) work.push_back(function);
  };
  for (const llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function),
                     [&](const llvm::Instruction& each) { return MayWait(each); })) {
      add(&function);
    }
  }
  while (!work.empty()) {
    for (const llvm::User* user : work.pop_back_val()->users()) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call != nullptr && MayWait(*call)) add(call->getFunction());
    }
  }
}

bool Waiting::MayWait(const llvm::Instruction& instruction) const {
  if (instruction.isAtomic() || instruction.isVolatile()) return true;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr || call->doesNotReturn() || call->onlyReadsMemory()) return false;
  if (const auto marker = MarkerOf(*call)) return marker == Marker::kSync;
  const llvm::Function* callee = DirectCallee(*call);
  if (callee == nullptr) return true;
  if (callee->isIntrinsic()) return false;
  if (!callee->isDeclaration()) return waiting_functions_.contains(callee);
  const FunctionModel* known = ModelOfCall(*call, model_);
  return known == nullptr || known->opaque || llvm::any_of(known->sync, [](const SyncEffect& each) {
           return each.role != SyncRole::kAllocate && each.role != SyncRole::kFree;
         });
}

}  // namespace racehive::plugin
