#include "static-analyzer/instrument/plugin/spin_loops.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ValueMapper.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {
namespace {

// The loop's markers if it only spins, and otherwise none.
llvm::SmallVector<llvm::Instruction*> SpinMarkers(const llvm::Loop& loop,
                                                  const Knowledge& knowledge) {
  llvm::SmallVector<llvm::Instruction*> markers;
  bool counts = false;
  bool known_spin = false;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      if (IsAccessMarker(instruction)) {
        markers.push_back(&instruction);
        known_spin |= knowledge.Holds(kSpin, SiteOf(llvm::cast<llvm::CallInst>(instruction)).id);
      } else if (store != nullptr && store->isSimple() &&
                 llvm::isa<llvm::AllocaInst>(store->getPointerOperand())) {
        counts = true;
      } else if (instruction.mayHaveSideEffects()) {
        return {};
      }
    }
  }
  if (counts && !known_spin) return {};
  return markers;
}

// Repeats in `preheader` the reads and markers with which every iteration begins.
void CopyFirstReads(const llvm::Loop& loop, llvm::BasicBlock& preheader) {
  llvm::ValueToValueMapTy copies;
  llvm::SmallPtrSet<llvm::BasicBlock*, 4> seen;
  for (llvm::BasicBlock* block = loop.getHeader();
       block != nullptr && loop.contains(block) && seen.insert(block).second;
       block = block->getSingleSuccessor()) {
    for (llvm::Instruction& instruction : *block) {
      if (instruction.isTerminator()) break;
      if (llvm::isa<llvm::PHINode, llvm::StoreInst, llvm::AllocaInst>(instruction)) return;
      llvm::Instruction* copy = instruction.clone();
      copy->insertBefore(preheader.getTerminator()->getIterator());
      llvm::RemapInstruction(copy, copies,
                             llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
      copies[&instruction] = copy;
    }
  }
}

}  // namespace

void HoistSpinMarkers(llvm::Function& function, const Knowledge& knowledge) {
  if (function.hasOptNone() || function.size() < 2) return;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost()) continue;
    const auto markers = SpinMarkers(*loop, knowledge);
    if (markers.empty()) continue;
    llvm::BasicBlock* preheader = loop->getLoopPreheader();
    if (preheader == nullptr) {
      preheader = llvm::InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
    }
    if (preheader == nullptr) continue;
    CopyFirstReads(*loop, *preheader);
    for (llvm::Instruction* marker : markers) marker->eraseFromParent();
  }
}

}  // namespace racehive::plugin
