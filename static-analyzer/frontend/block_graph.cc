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
  constexpr size_t kMaxInstructions = 8;
  return llvm::hasNItemsOrLess(block, kMaxInstructions) &&
         llvm::all_of(block,
                      llvm::IsaPred<llvm::PHINode, llvm::CastInst, llvm::CmpInst,
                                    llvm::BinaryOperator, llvm::BranchInst, llvm::ReturnInst>);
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
      return WriteReturn(exit->getReturnValue(), out);
    }
    for (const llvm::BasicBlock* next : llvm::successors(&block))
      out.add_successors(Follow(block, *next));
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) return;
    const Test test = TestOf(*branch->getCondition());
    if (!MayTellOfLock(*test.source)) return;
    out.set_tested(values_.NumberOf(*test.source));
    if (test.negated) out.mutable_successors()->SwapElements(0, 1);
  }

 private:
  void WriteReturn(const llvm::Value* result, summary::Block& out) {
    out.set_returns(true);
    if (result == nullptr) return;
    const Test test = TestOf(*result);
    if (llvm::isa<llvm::ConstantInt, llvm::ConstantPointerNull>(test.source)) {
      const bool zero = llvm::cast<llvm::Constant>(test.source)->isNullValue() != test.negated;
      out.set_returned_condition(zero ? summary::IF_ZERO : summary::IF_NONZERO);
    } else if (MayTellOfLock(*test.source)) {
      out.set_returned(values_.NumberOf(*test.source));
      out.set_returned_negated(test.negated);
    }
  }

  // Skips a block that only merges results to test or return them, since merging would lose which
  // result goes with which locks.
  uint32_t Follow(const llvm::BasicBlock& from, const llvm::BasicBlock& to) {
    if (!llvm::isa<llvm::PHINode>(to.front()) || !OnlyComputes(to)) return positions_.lookup(&to);
    const auto incoming = [&](const llvm::Value* value) {
      return value->DoPHITranslation(&to, &from);
    };
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(to.getTerminator())) {
      if (exit->getReturnValue() == nullptr) return positions_.lookup(&to);
      WriteReturn(incoming(exit->getReturnValue()), *body_.add_blocks());
      return body_.blocks_size() - 1;
    }
    const auto& branch = llvm::cast<llvm::BranchInst>(*to.getTerminator());
    if (!branch.isConditional()) return positions_.lookup(&to);
    const Test test = TestOf(*branch.getCondition());
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(incoming(test.source));
    if (known == nullptr) return positions_.lookup(&to);
    return positions_.lookup(branch.getSuccessor(known->isZero() != test.negated ? 1 : 0));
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
    graph.WriteEdges(*block);
  }
}

}  // namespace racehive::frontend
