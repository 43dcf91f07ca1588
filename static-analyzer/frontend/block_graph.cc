#include "static-analyzer/frontend/block_graph.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace racehive::frontend {
namespace {

// A value that is not zero exactly when `source` is not zero, or when it is if `negated`.
struct Test {
  const llvm::Value* source;
  bool negated = false;
};

Test TestOf(const llvm::Value& condition) {
  namespace match = llvm::PatternMatch;
  Test test{&condition};
  for (;;) {
    const llvm::Value* inner = nullptr;
    const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(test.source);
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(test.source);
    const bool is_boolean = test.source->getType()->isIntegerTy(1);
    if (comparison != nullptr && comparison->isEquality() &&
        match::match(comparison->getOperand(1), match::m_Zero())) {
      inner = comparison->getOperand(0);
      test.negated ^= comparison->getPredicate() == llvm::ICmpInst::ICMP_EQ;
    } else if (is_boolean && match::match(test.source, match::m_Not(match::m_Value(inner)))) {
      test.negated ^= true;
    } else if (intrinsic != nullptr && intrinsic->getIntrinsicID() == llvm::Intrinsic::expect) {
      inner = intrinsic->getArgOperand(0);
    } else if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(test.source) ||
               (is_boolean && llvm::isa<llvm::TruncInst>(test.source))) {
      // Clang narrows to one bit only what holds a bool.
      inner = llvm::cast<llvm::CastInst>(test.source)->getOperand(0);
    } else {
      return test;
    }
    test.source = inner;
  }
}

// Only a call, or the test of a static's guard, tells whether a lock was taken.
bool MayTellOfLock(const llvm::Value& value) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
  return llvm::isa<llvm::CallBase>(value) || (load != nullptr && load->isAtomic());
}

bool OnlyComputes(const llvm::BasicBlock& block) {
  constexpr size_t kMaxInstructions = 24;
  return llvm::hasNItemsOrLess(block, kMaxInstructions) &&
         llvm::all_of(
             block,
             llvm::IsaPred<llvm::PHINode, llvm::CastInst, llvm::CmpInst, llvm::BinaryOperator,
                           llvm::LandingPadInst, llvm::ExtractValueInst, llvm::InsertValueInst,
                           llvm::GetElementPtrInst, llvm::BranchInst, llvm::ReturnInst>);
}

std::optional<bool> IsNonZero(const llvm::Value& value) {
  if (llvm::isa<llvm::ConstantInt, llvm::ConstantPointerNull>(value)) {
    return !llvm::cast<llvm::Constant>(value).isNullValue();
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const std::optional<llvm::ConstantRange> range =
      call != nullptr ? call->getRange() : std::nullopt;
  if (range && !range->contains(llvm::APInt::getZero(range->getBitWidth()))) return true;
  return std::nullopt;
}

class GraphWriter {
 public:
  GraphWriter(const llvm::Function& function, ValueTable& values, summary::Body& body)
      : values_(values), body_(body) {
    for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      positions_[block] = order_.size();
      order_.push_back(block);
      body.add_blocks();
    }
    for (auto cycle = llvm::scc_begin(&function); !cycle.isAtEnd(); ++cycle) {
      if (!cycle.hasCycle()) continue;
      for (const llvm::BasicBlock* block : *cycle) BlockOf(*block).set_in_cycle(true);
    }
  }

  const std::vector<const llvm::BasicBlock*>& order() const { return order_; }
  summary::Block& BlockOf(const llvm::BasicBlock& block) {
    return *body_.mutable_blocks(static_cast<int>(positions_.lookup(&block)));
  }

  void WriteEdges(const llvm::BasicBlock& block) {
    summary::Block& out = BlockOf(block);
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator())) {
      return WriteReturn(exit->getReturnValue(), Choices(), out);
    }
    for (const llvm::BasicBlock* next : llvm::successors(&block))
      out.add_successors(Follow(&block, next));
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) return;
    const Test test = TestOf(*branch->getCondition());
    if (!MayTellOfLock(*test.source)) return;
    out.set_tested(values_.NumberOf(*test.source));
    if (test.negated) out.mutable_successors()->SwapElements(0, 1);
  }

 private:
  // What the merges on the way have chosen.
  using Choices = llvm::SmallDenseMap<const llvm::Value*, const llvm::Value*, 8>;

  static Test Resolve(const llvm::Value& value, const Choices& choices) {
    const Test outer = TestOf(value);
    const llvm::Value* chosen = choices.lookup(outer.source);
    if (chosen == nullptr) return outer;
    const Test inner = TestOf(*chosen);
    return {inner.source, inner.negated != outer.negated};
  }

  void WriteReturn(const llvm::Value* result, const Choices& choices, summary::Block& out) {
    out.set_returns(true);
    if (result == nullptr) return;
    const Test test = Resolve(*result, choices);
    if (const std::optional<bool> nonzero = IsNonZero(*test.source)) {
      out.set_returned_condition(*nonzero != test.negated ? summary::IF_NONZERO : summary::IF_ZERO);
    } else if (MayTellOfLock(*test.source)) {
      out.set_returned(values_.NumberOf(*test.source));
      out.set_returned_negated(test.negated);
    }
  }

  // Skips blocks that only merge values and then test or return them, since merging would lose
  // which value goes with which locks and threads.
  uint32_t Follow(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
    constexpr int kMaxSkipped = 12;
    Choices choices;
    for (int skipped = 0;
         skipped < kMaxSkipped && BlockOf(*to).events().empty() && OnlyComputes(*to); ++skipped) {
      const Choices before = choices;
      for (const llvm::PHINode& merge : to->phis()) {
        const llvm::Value* incoming = merge.getIncomingValueForBlock(from);
        choices[&merge] = before.lookup_or(incoming, incoming);
      }
      if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(to->getTerminator())) {
        if (exit->getReturnValue() == nullptr || choices.empty()) break;
        WriteReturn(exit->getReturnValue(), choices, *body_.add_blocks());
        return body_.blocks_size() - 1;
      }
      const auto& branch = llvm::cast<llvm::BranchInst>(*to->getTerminator());
      unsigned edge = 0;
      if (branch.isConditional()) {
        const Test test = Resolve(*branch.getCondition(), choices);
        const std::optional<bool> nonzero = IsNonZero(*test.source);
        if (!nonzero) break;
        edge = *nonzero != test.negated ? 0 : 1;
      }
      from = std::exchange(to, branch.getSuccessor(edge));
    }
    return positions_.lookup(to);
  }

  ValueTable& values_;
  summary::Body& body_;
  std::vector<const llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, uint32_t> positions_;
};

}  // namespace

void WriteBlockGraph(const llvm::Function& function, ValueTable& values,
                     absl::FunctionRef<bool(const llvm::BasicBlock&, summary::Block&)> write_events,
                     summary::Body& body) {
  GraphWriter graph(function, values, body);
  for (const llvm::BasicBlock* block : graph.order()) {
    summary::Block& out = graph.BlockOf(*block);
    const bool ends_in_event = write_events(*block, out);
    out.set_last_event_unwinds(ends_in_event &&
                               llvm::isa<llvm::InvokeInst>(block->getTerminator()));
  }
  for (const llvm::BasicBlock* block : graph.order()) graph.WriteEdges(*block);
}

}  // namespace racehive::frontend
