#include "static-analyzer/frontend/simplifier.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "static-analyzer/frontend/labels.h"
#include "static-analyzer/frontend/runtime_parts.h"
#include "static-analyzer/frontend/spin_loops.h"
#include "static-analyzer/function_name.h"
#include "static-analyzer/operations.h"

namespace racehive::frontend {
namespace {

// The most instructions that a simplified function may have and still be inlined.
constexpr size_t kUserFunctionLimit = 24;
constexpr size_t kLibraryFunctionLimit = 60;
// A constructor's writes are known to precede publication only where it is inlined.
constexpr size_t kConstructorLimit = 80;
// Library code that locks or starts a thread is understood only where it is inlined.
constexpr size_t kLibrarySyncLimit = 250;
// Nothing more is inlined into a function that has grown by this much.
constexpr size_t kMaxGrowth = 50'000;
// Each round frees the locals that the last round's locals pointed to.
constexpr int kMaxPromotionRounds = 6;

}  // namespace

class Simplifier::State {
 public:
  State(SourceFacts& facts, Markers& markers) : facts_(facts), markers_(markers) {
    analyses_.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
    analyses_.registerPass([] { return llvm::DominatorTreeAnalysis(); });
    analyses_.registerPass([] { return llvm::AssumptionAnalysis(); });
    analyses_.registerPass([] { return llvm::TargetIRAnalysis(); });
  }

  // Callees come first. The stack is explicit, since call chains can be very long.
  void SimplifyFrom(llvm::Function& root) {
    struct Frame {
      llvm::Function* function;
      std::vector<llvm::CallBase*> calls;
    };
    std::vector<Frame> stack;
    const auto enter = [&](llvm::Function& function) {
      if (inlined_size_.try_emplace(&function).second)
        stack.push_back({&function, CallsIn(function)});
    };
    enter(root);
    while (!stack.empty()) {
      if (stack.back().calls.empty()) {
        SimplifyOne(*stack.back().function);
        stack.pop_back();
        continue;
      }
      llvm::Function& callee = *DirectCallee(*stack.back().calls.back());
      stack.back().calls.pop_back();
      enter(callee);
    }
  }

 private:
  static std::vector<llvm::CallBase*> CallsIn(llvm::Function& function) {
    std::vector<llvm::CallBase*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const llvm::Function* callee = call != nullptr ? DirectCallee(*call) : nullptr;
      if (callee != nullptr && !callee->isDeclaration()) calls.push_back(call);
    }
    return calls;
  }

  void SimplifyOne(llvm::Function& function) {
    llvm::removeUnreachableBlocks(function);
    PromotePlainLocals(function);
    MarkSpinLoops(function, markers_);
    size_t growth = 0;
    for (llvm::CallBase* call : CallsIn(function)) {
      llvm::Function* callee = DirectCallee(*call);
      const size_t size = inlined_size_.lookup(callee);
      if (size == 0 || growth > kMaxGrowth || Markers::IsModelled(*call)) continue;
      if (call->getFunctionType() != callee->getFunctionType()) continue;
      call->setCalledOperand(callee);
      llvm::InlineFunctionInfo info;
      if (llvm::InlineFunction(*call, info, false, nullptr, false).isSuccess()) growth += size;
    }
    ResolveOnceProxy(function);
    for (int round = 0; round < kMaxPromotionRounds && DropLocalSites(function); ++round) {
      llvm::SROAPass(llvm::SROAOptions::PreserveCFG).run(function, analyses_);
      analyses_.clear();
      if (!MoreLocalsMayFollow(function)) break;
    }
    if (growth != 0) FoldConstants(function);
    ImproveLabels(function);
    const size_t size = function.getInstructionCount();
    if (size <= kLibrarySyncLimit && size <= InliningLimit(function))
      inlined_size_[&function] = size;
  }

  // Most locals need no more than this, which is much cheaper than splitting them.
  static void PromotePlainLocals(llvm::Function& function) {
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (instruction.isLifetimeStartOrEnd()) instruction.eraseFromParent();
    }
    std::vector<llvm::AllocaInst*> locals;
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && llvm::isAllocaPromotable(local)) locals.push_back(local);
    }
    if (locals.empty()) return;
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(locals, dominators);
  }

  // Collects the sites on a local. False if its address goes anywhere else.
  bool CollectSites(llvm::Value& pointer, std::vector<llvm::Instruction*>& sites) {
    return llvm::all_of(pointer.uses(), [&](llvm::Use& use) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (const Marker* marker = markers_.Find(*user)) {
        sites.push_back(user);
        return marker->op == summary::ACCESS || marker->op == summary::SYNC;
      }
      if (llvm::isa<llvm::GetElementPtrInst>(user)) return CollectSites(*user, sites);
      if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == 1;
      return llvm::isa<llvm::LoadInst, llvm::MemIntrinsic, llvm::ICmpInst>(user);
    });
  }

  // Removes the sites of locals that no other code can reach. True if there are such locals.
  bool DropLocalSites(llvm::Function& function) {
    std::vector<llvm::Instruction*> dropped;
    locals_ = 0;
    size_t private_locals = 0;
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      if (!llvm::isa<llvm::AllocaInst>(instruction)) continue;
      ++locals_;
      std::vector<llvm::Instruction*> sites;
      if (!CollectSites(instruction, sites)) continue;
      ++private_locals;
      llvm::append_range(dropped, sites);
    }
    for (llvm::Instruction* site : dropped) site->eraseFromParent();
    return private_locals != 0;
  }

  bool MoreLocalsMayFollow(const llvm::Function& function) const {
    const auto left = static_cast<size_t>(
        llvm::count_if(function.getEntryBlock(), llvm::IsaPred<llvm::AllocaInst>));
    return left != 0 && left != locals_;
  }

  static void FoldConstants(llvm::Function& function) {
    const llvm::SimplifyQuery query(function.getDataLayout());
    for (bool changed = true; changed;) {
      llvm::removeUnreachableBlocks(function);
      changed = false;
      for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
        for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
          // A field at offset zero still says what lies there.
          if (llvm::isa<llvm::GetElementPtrInst>(instruction) && !instruction.use_empty()) continue;
          llvm::Value* simpler = llvm::simplifyInstruction(&instruction, query.getWithoutUndef());
          if (simpler != nullptr) instruction.replaceAllUsesWith(simpler);
          if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
        }
        changed |= llvm::ConstantFoldTerminator(&block);
      }
    }
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
      llvm::MergeBlockIntoPredecessor(&block);
    }
  }

  // Inlining may have shown which field a library's or a helper's pointer leads to.
  void ImproveLabels(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const Marker* marker = markers_.Find(instruction);
      if (marker == nullptr ||
          !llvm::is_contained({summary::ACCESS, summary::LOCK, summary::UNLOCK}, marker->op))
        continue;
      if (!marker->label.empty() && (marker->flags & summary::INDIRECT_LABEL) == 0) continue;
      auto& call = llvm::cast<llvm::CallBase>(instruction);
      Label label = LabelOf(*Markers::OperandOf(call, 0), function.getDataLayout(), facts_);
      if (label.text.empty() || (label.indirect && !marker->label.empty())) continue;
      Marker& own = markers_.Unshare(call);
      own.label = std::move(label.text);
      own.flags =
          (own.flags & ~summary::INDIRECT_LABEL) | (label.indirect ? summary::INDIRECT_LABEL : 0);
    }
  }

  size_t InliningLimit(llvm::Function& function) {
    if (function.isVarArg() || function.isInterposable() || function.isPresplitCoroutine())
      return 0;
    bool synchronises = false;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const Marker* marker = markers_.Find(instruction);
      if (marker != nullptr && marker->op == summary::REENTER) return 0;
      synchronises |=
          marker != nullptr && marker->op >= summary::LOCK && marker->op <= summary::JOIN;
    }
    for (const llvm::BasicBlock& block : function) {
      if (block.hasAddressTaken()) return 0;
    }
    const bool is_library = facts_.IsLibrary(function);
    if (is_library && synchronises) return kLibrarySyncLimit;
    if (ParseFunctionName(function.getName()).is_constructor) return kConstructorLimit;
    return is_library || synchronises ? kLibraryFunctionLimit : kUserFunctionLimit;
  }

  SourceFacts& facts_;
  Markers& markers_;
  llvm::FunctionAnalysisManager analyses_;
  // Holds every function that has been reached. Zero for one that is not to be inlined, or not yet.
  llvm::DenseMap<const llvm::Function*, size_t> inlined_size_;
  // How many locals the last `DropLocalSites` saw.
  size_t locals_ = 0;
};

Simplifier::Simplifier(SourceFacts& facts, Markers& markers)
    : state_(std::make_unique<State>(facts, markers)) {}
Simplifier::~Simplifier() = default;

void Simplifier::Simplify(llvm::Function& function) { state_->SimplifyFrom(function); }

}  // namespace racehive::frontend
