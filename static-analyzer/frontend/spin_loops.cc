#include "static-analyzer/frontend/spin_loops.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "static-analyzer/function_name.h"
#include "static-analyzer/operations.h"

namespace racehive::frontend {
namespace {

// Sleeping, yielding, the processor's pause, and building the duration to sleep for.
bool OnlyPassesTime(const llvm::CallBase& call, Markers& markers) {
  if (call.isInlineAsm()) return call.arg_empty() && call.getType()->isVoidTy();
  const llvm::Function* callee = DirectCallee(call);
  if (callee == nullptr) return false;
  if (callee == &markers.thrower()) return true;
  if (callee->isIntrinsic()) return !llvm::isa<llvm::MemIntrinsic>(call);
  const std::string scope = ParseFunctionName(callee->getName()).scope;
  return scope == "std::this_thread" || scope == "std::chrono::duration" ||
         scope == "std::literals::chrono_literals";
}

bool IsLocal(const llvm::Value& address) {
  return llvm::isa<llvm::AllocaInst>(address.stripInBoundsOffsets());
}

bool HasNoEffect(const llvm::Instruction& instruction, Markers& markers) {
  if (const Marker* marker = markers.Find(instruction)) {
    if (marker->op == summary::INDEX && instruction.getType()->isVoidTy())
      return IsLocal(*instruction.getOperand(1));
    return marker->op == summary::ACCESS &&
           (marker->kind == READ || (marker->flags & summary::ON_STACK) != 0);
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    return OnlyPassesTime(*call, markers);
  }
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return IsLocal(*store->getPointerOperand());
  }
  return !instruction.isAtomic();
}

// The plain reads whose values reach the loop's exits. None if an exit or an address depends on an
// earlier iteration, as in a search or a countdown.
llvm::SmallVector<Marker*> DecidingReads(const llvm::Loop& loop, Markers& markers) {
  llvm::SmallVector<llvm::BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  llvm::SmallVector<const llvm::Value*> pending;
  for (const llvm::BasicBlock* block : exiting) {
    if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(block->getTerminator())) {
      pending.push_back(block->getTerminator());
    }
  }
  llvm::SmallPtrSet<const llvm::Value*, 16> seen;
  llvm::SmallVector<Marker*> reads;
  while (!pending.empty()) {
    const auto* step = llvm::dyn_cast<llvm::Instruction>(pending.pop_back_val());
    if (step == nullptr || !loop.contains(step) || !seen.insert(step).second) continue;
    if (const auto* merge = llvm::dyn_cast<llvm::PHINode>(step)) {
      if (merge->getParent() == loop.getHeader()) return {};
      for (const llvm::BasicBlock* from : merge->blocks()) pending.push_back(from->getTerminator());
    }
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(step)) {
      if (IsLocal(*load->getPointerOperand())) return {};
      Marker* site = load->getPrevNode() != nullptr ? markers.Find(*load->getPrevNode()) : nullptr;
      // A pointer that is only followed is not the flag.
      const bool is_followed = llvm::all_of(
          load->users(), llvm::IsaPred<llvm::GetElementPtrInst, llvm::LoadInst, llvm::CallBase>);
      if (site != nullptr && site->kind == READ && !is_followed) reads.push_back(site);
    }
    llvm::append_range(pending, step->operand_values());
  }
  // Beside a volatile flag, the other reads are only what it is compared with.
  const auto is_volatile = [](const Marker* read) {
    return (read->flags & summary::VOLATILE) != 0;
  };
  if (llvm::any_of(reads, is_volatile)) llvm::erase_if(reads, std::not_fn(is_volatile));
  return reads;
}

}  // namespace

void MarkSpinLoops(llvm::Function& function, Markers& markers) {
  if (function.size() == 1) return;
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  if (back_edges.empty()) return;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const bool only_waits =
        loop->isInnermost() && llvm::all_of(loop->blocks(), [&](const auto* block) {
          return llvm::all_of(*block, [&](const auto& step) { return HasNoEffect(step, markers); });
        });
    if (!only_waits) continue;
    for (Marker* read : DecidingReads(*loop, markers)) read->flags |= summary::SPINS;
  }
}

}  // namespace racehive::frontend
