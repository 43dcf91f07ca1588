#include "static-analyzer/frontend/thread_loops.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

namespace racehive::frontend {
namespace {

namespace match = llvm::PatternMatch;

// `for (i = first; i < limit; ++i)` with an access to `array[i]` in it.
struct Sweep {
  const llvm::Loop* loop;
  const llvm::Value* array;
  llvm::Type* element;
  int64_t first;
  llvm::CmpInst::Predicate comparison;
  const llvm::Value* limit;
};

const llvm::Value* WithoutExtension(const llvm::Value* value) {
  while (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(value))
    value = llvm::cast<llvm::CastInst>(value)->getOperand(0);
  return value;
}

std::optional<Sweep> SweepAt(const llvm::Instruction& access, const llvm::LoopInfo& loops) {
  const auto* slot =
      llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(llvm::getLoadStorePointerOperand(&access));
  const llvm::Loop* loop = loops.getLoopFor(access.getParent());
  if (slot == nullptr || loop == nullptr || !loop->getLoopPreheader() || !loop->getLoopLatch())
    return std::nullopt;
  if (slot->getNumIndices() > 2 ||
      (slot->getNumIndices() == 2 && !match::match(slot->getOperand(1), match::m_Zero())))
    return std::nullopt;
  const auto* counter =
      llvm::dyn_cast<llvm::PHINode>(WithoutExtension(slot->getOperand(slot->getNumIndices())));
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop->getHeader()->getTerminator());
  if (counter == nullptr || counter->getParent() != loop->getHeader() ||
      access.getParent() == loop->getHeader() || branch == nullptr || !branch->isConditional() ||
      loop->contains(branch->getSuccessor(1))) {
    return std::nullopt;
  }
  const auto* first = llvm::dyn_cast<llvm::ConstantInt>(
      counter->getIncomingValueForBlock(loop->getLoopPreheader()));
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition());
  const bool counts_up = match::match(counter->getIncomingValueForBlock(loop->getLoopLatch()),
                                      match::m_Add(match::m_Specific(counter), match::m_One()));
  if (first == nullptr || test == nullptr || !counts_up ||
      WithoutExtension(test->getOperand(0)) != counter)
    return std::nullopt;
  const llvm::Value* limit = WithoutExtension(test->getOperand(1));
  if (!loop->isLoopInvariant(limit) || !loop->isLoopInvariant(slot->getPointerOperand()))
    return std::nullopt;
  return Sweep{loop,
               slot->getPointerOperand(),
               slot->getSourceElementType(),
               first->getSExtValue(),
               test->getPredicate(),
               limit};
}

// Whether nothing but `store` can change the memory at `pointer`.
bool OnlyWrittenBy(const llvm::Value& pointer, const llvm::Instruction& store, Markers& markers) {
  return llvm::all_of(pointer.users(), [&](const llvm::User* user) {
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return OnlyWrittenBy(*user, store, markers);
    const Marker* marker = markers.Find(*user);
    if (marker == nullptr) return user == &store || llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user);
    return marker->op == summary::ACCESS;
  });
}

}  // namespace

std::vector<ThreadLoops> FindThreadLoops(const llvm::Function& function, Markers& markers) {
  llvm::SmallVector<const llvm::CallBase*> spawns;
  llvm::SmallVector<const llvm::CallBase*> joins;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const Marker* marker = markers.Find(instruction);
    if (marker == nullptr) continue;
    if (marker->op == summary::REENTER) return {};
    if (marker->op == summary::SPAWN && instruction.hasOneUse())
      spawns.push_back(llvm::cast<llvm::CallBase>(&instruction));
    if (marker->op == summary::JOIN) joins.push_back(llvm::cast<llvm::CallBase>(&instruction));
  }
  if (spawns.empty() || joins.empty()) return {};
  const llvm::DominatorTree dominators(const_cast<llvm::Function&>(function));
  const llvm::LoopInfo loops(dominators);
  std::vector<ThreadLoops> found;
  for (const llvm::CallBase* spawn : spawns) {
    const llvm::Instruction& store = *spawn->user_back();
    const std::optional<Sweep> starts =
        store.getParent() == spawn->getParent() ? SweepAt(store, loops) : std::nullopt;
    if (!starts) continue;
    const Marker* block = markers.Find(*starts->array);
    const bool is_own = llvm::isa<llvm::AllocaInst>(starts->array) ||
                        (block != nullptr && block->op == summary::HEAP);
    if (!is_own || !OnlyWrittenBy(*starts->array, store, markers)) continue;
    for (const llvm::CallBase* join : joins) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(Markers::OperandOf(*join, 0));
      const std::optional<Sweep> ends = load != nullptr ? SweepAt(*load, loops) : std::nullopt;
      const auto range = [](const Sweep& sweep) {
        return std::tie(sweep.array, sweep.element, sweep.first, sweep.comparison, sweep.limit);
      };
      if (!ends || range(*starts) != range(*ends) || starts->loop->contains(ends->loop)) continue;
      const llvm::BasicBlock* after = ends->loop->getHeader()->getTerminator()->getSuccessor(1);
      if (after->getSinglePredecessor() != nullptr && ends->loop->contains(join) &&
          dominators.dominates(join->getParent(), ends->loop->getLoopLatch()) &&
          dominators.dominates(starts->loop->getHeader(), ends->loop->getHeader())) {
        found.push_back({spawn, starts->loop->getLoopPreheader(), after});
        break;
      }
    }
  }
  return found;
}

}  // namespace racehive::frontend
