#include "static-analyzer/instrument/plugin/boundary_hooks.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "static-analyzer/instrument/plugin/linkage.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {
namespace {

using abi::Sync;
using llvm::BasicBlock;

// A program may bring its own allocator.
bool MayRunProgramCode(const FunctionModel& model) {
  const auto allocates = [](const SyncEffect& effect) {
    return effect.role == SyncRole::kAllocate || effect.role == SyncRole::kFree;
  };
  const auto calls = [](const FlowEffect& effect) { return effect.role >= FlowRole::kCalls; };
  return model.from_user || llvm::any_of(model.sync, allocates) || llvm::any_of(model.flow, calls);
}

// Where a function may add to its thread's history: probes, hooks, and calls that may hold either.
class Events {
 public:
  Events(llvm::Function& function, const LibraryModel& library) {
    llvm::SmallVector<BasicBlock*> work;
    for (BasicBlock& block : function) {
      for (llvm::Instruction& instruction : block) {
        auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call)) continue;
        const FunctionModel* model = ModelOfCall(*call, library);
        if (model == nullptr || !DirectCallee(*call)->isDeclaration() ||
            MayRunProgramCode(*model)) {
          last_[&block] = call;
        }
      }
      if (last_.contains(&block)) work.push_back(&block);
    }
    while (!work.empty()) {
      for (BasicBlock* from : llvm::predecessors(work.pop_back_val())) {
        if (followed_.insert(from).second) work.push_back(from);
      }
    }
  }

  bool AnyFrom(BasicBlock* block) const {
    return last_.contains(block) || followed_.contains(block);
  }

  // Adds the last event of each path to the exit. False unless they are all hooks that no event
  // can follow.
  bool AddFinalHooks(BasicBlock& exit, llvm::SetVector<llvm::CallBase*>& hooks) const {
    llvm::SmallVector<llvm::CallBase*> found;
    llvm::SetVector<BasicBlock*> reached;
    reached.insert(&exit);
    for (size_t i = 0; i < reached.size(); ++i) {
      llvm::CallBase* event = last_.lookup(reached[i]);
      if (event == nullptr) {
        reached.insert_range(llvm::predecessors(reached[i]));
      } else if (MarkerOf(*event) == Marker::kSync && !followed_.contains(reached[i])) {
        found.push_back(event);
      } else {
        return false;
      }
    }
    hooks.insert_range(found);
    return true;
  }

 private:
  llvm::DenseMap<BasicBlock*, llvm::CallBase*> last_;
  // The blocks whose successors lead to an event.
  llvm::SmallPtrSet<BasicBlock*, 16> followed_;
};

llvm::Function* TwinCalledBy(BasicBlock& block) {
  const llvm::CallInst* call = block.getTerminatingMustTailCall();
  return call != nullptr && HasTag(*call, Tag::kTwinCall) ? call->getCalledFunction() : nullptr;
}

// Where the function begins unless it jumps to its twin.
BasicBlock& FastEntry(llvm::Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  const auto* test = llvm::dyn_cast<llvm::BranchInst>(entry.getTerminator());
  if (test == nullptr || !test->isConditional() ||
      llvm::any_of(entry, llvm::IsaPred<llvm::CallBase>)) {
    return entry;
  }
  for (const unsigned side : {0, 1}) {
    BasicBlock* fast = test->getSuccessor(1 - side);
    if (TwinCalledBy(*test->getSuccessor(side)) != nullptr &&
        fast->getSinglePredecessor() != nullptr) {
      return *fast;
    }
  }
  return entry;
}

void Mark(llvm::Instruction* before, Sync event) {
  llvm::IRBuilder<> builder(before);
  MarkSync(builder, event);
}

}  // namespace

// An unknown caller has nothing to release, and so a path with no event needs neither hook.
void HookBoundary(llvm::Function& function, const LibraryModel& library) {
  const Events events(function, library);
  llvm::SetVector<llvm::CallBase*> final_hooks;
  for (BasicBlock& block : function) {
    if (!llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(block.getTerminator())) continue;
    if (llvm::Function* twin = TwinCalledBy(block)) {
      HookBoundary(*twin, library);
    } else if (llvm::CallInst* tail_call = block.getTerminatingMustTailCall()) {
      Mark(tail_call, Sync::kIntoUnknown);
      LoseHookAfter(*tail_call);
    } else if (!events.AddFinalHooks(block, final_hooks)) {
      Mark(block.getTerminator(), Sync::kIntoUnknown);
    }
  }
  for (llvm::CallBase* hook : final_hooks) Mark(hook->getNextNode(), Sync::kIntoUnknown);
  if (BasicBlock& entry = FastEntry(function); events.AnyFrom(&entry)) {
    Mark(&*entry.getFirstNonPHIOrDbgOrAlloca(), Sync::kFromUnknown);
  }
}

}  // namespace racehive::plugin
