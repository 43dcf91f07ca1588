#include "static-analyzer/instrument/plugin/sync_hooks.h"

#include <vector>

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "static-analyzer/instrument/plugin/boundary_hooks.h"
#include "static-analyzer/instrument/plugin/linkage.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/model_hooks.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {
namespace {

using abi::Sync;

void MarkBefore(llvm::Instruction& instruction, Sync event) {
  llvm::IRBuilder<> builder(&instruction);
  MarkSync(builder, event);
}

void MarkAfter(llvm::Instruction& instruction, Sync event) {
  llvm::IRBuilder<> builder(instruction.getContext());
  InsertAfter(builder, instruction);
  MarkSync(builder, event);
}

void HookOrdering(llvm::Instruction& instruction, llvm::AtomicOrdering ordering,
                  llvm::Value* object = nullptr, llvm::Type* type = nullptr) {
  const bool is_private = object != nullptr && HasTag(instruction, Tag::kPrivateSync);
  llvm::IRBuilder<> builder(&instruction);
  llvm::Value* size = type != nullptr
                          ? builder.getInt64(instruction.getDataLayout().getTypeStoreSize(type))
                          : nullptr;
  // It may take a lock of the program's own, before which steering can pause.
  if (llvm::isAcquireOrStronger(ordering) &&
      llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    MarkSync(builder, Sync::kBeforeLock, object, nullptr, is_private);
  }
  if (llvm::isReleaseOrStronger(ordering) && !llvm::isa<llvm::LoadInst>(instruction)) {
    MarkSync(builder, object != nullptr ? Sync::kAtomicRelease : Sync::kFenceRelease, object, size,
             is_private);
  } else if (object != nullptr && !HasTag(instruction, Tag::kFastCopy)) {
    const bool loads = llvm::isa<llvm::LoadInst>(instruction);
    MarkSync(builder, loads ? Sync::kBeforeAtomicLoad : Sync::kBeforeAtomicStore, object,
             loads ? size : nullptr);
  }
  if (llvm::isAcquireOrStronger(ordering) && !llvm::isa<llvm::StoreInst>(instruction)) {
    InsertAfter(builder, instruction);
    MarkSync(builder, object != nullptr ? Sync::kAtomicAcquire : Sync::kFenceAcquire, object, size,
             is_private);
  }
}

void HookAtomic(llvm::Instruction& instruction) {
  if (llvm::getAtomicSyncScopeID(&instruction) == llvm::SyncScope::SingleThread) return;
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    HookOrdering(*load, load->getOrdering(), load->getPointerOperand(), load->getType());
  } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    HookOrdering(*store, store->getOrdering(), store->getPointerOperand(),
                 store->getValueOperand()->getType());
  } else if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    HookOrdering(*update, update->getOrdering(), update->getPointerOperand(), update->getType());
  } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    HookOrdering(*exchange, exchange->getMergedOrdering(), exchange->getPointerOperand(),
                 exchange->getNewValOperand()->getType());
  } else if (auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) {
    HookOrdering(*fence, fence->getOrdering());
  }
}

// Compiler barriers and spin hints.
bool OrdersNothing(const llvm::InlineAsm& assembly) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(assembly.getAsmString(), words, " \t\n;");
  return llvm::all_of(words, [](llvm::StringRef word) {
    return word == "pause" || word == "rep" || word == "nop";
  });
}

void HookUnknownCall(llvm::CallBase& call) {
  MarkBefore(call, Sync::kIntoUnknown);
  if (CanInsertAfter(call)) MarkAfter(call, Sync::kFromUnknown);
  if (auto* jump = llvm::dyn_cast<llvm::CallBrInst>(&call)) {
    for (llvm::BasicBlock* target : llvm::successors(jump)) {
      MarkBefore(*target->getFirstInsertionPt(), Sync::kFromUnknown);
    }
  }
}

void HookIntrinsic(llvm::CallBase& call) {
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::x86_sse2_mfence:
    case llvm::Intrinsic::x86_sse2_lfence:
    case llvm::Intrinsic::x86_sse_sfence:
      HookOrdering(call, llvm::AtomicOrdering::AcquireRelease);
      break;
    // Hardware transactions, __builtin_setjmp, and coroutines that ThinLTO splits later.
    case llvm::Intrinsic::x86_xbegin:
    case llvm::Intrinsic::x86_xend:
    case llvm::Intrinsic::eh_sjlj_setjmp:
    case llvm::Intrinsic::eh_sjlj_longjmp:
    case llvm::Intrinsic::coro_suspend:
      HookUnknownCall(call);
      break;
    default:
      break;
  }
}

bool IsUnknown(const llvm::CallBase& call, const Knowledge& knowledge) {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    return !OrdersNothing(*assembly);
  }
  const llvm::Function* callee = DirectCallee(call);
  if (callee == nullptr) return !HasTag(call, Tag::kKnownTargets);
  if (callee->hasFnAttribute(llvm::Attribute::Naked)) return true;
  return !IsBoundToThisUnit(*callee) && knowledge.DefiningUnit(*callee) == 0;
}

void HookCall(llvm::CallBase& call, const Knowledge& knowledge) {
  if (HasTag(call, Tag::kHooked) || HasTag(call, Tag::kTwinCall) || MarkerOf(call)) return;
  const llvm::Function* callee = DirectCallee(call);
  if (callee != nullptr && callee->isIntrinsic()) return HookIntrinsic(call);
  if (call.hasFnAttr(llvm::Attribute::ReturnsTwice)) return HookUnknownCall(call);

  const FunctionModel* model = ModelOfCall(call, knowledge.model());
  // The body of a function that is compiled here speaks for itself.
  if (model != nullptr && model->sync.empty() && IsBoundToThisUnit(*callee)) return;
  if (model != nullptr) {
    if (call.isMustTailCall() && (model->opaque || !model->sync.empty())) LoseHookAfter(call);
    HookModelledCall(call, *model);
  } else if (IsUnknown(call, knowledge)) {
    if (call.isMustTailCall()) LoseHookAfter(call);
    HookUnknownCall(call);
    HookLoaderCall(call);
  }
}

bool MayHaveUnknownCaller(const llvm::Function& function, const Knowledge& knowledge) {
  if (HasNoUnknownCaller(function) || function.getName() == "main") return false;
  if (!HasOnlyHookedUsers(function)) return true;
  return !llvm::all_of(function.uses(), [&](const llvm::Use& use) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    return (call != nullptr && call->isCallee(&use)) || IsRunByRuntime(use, knowledge.model());
  });
}

}  // namespace

void HookSynchronisation(llvm::Module& module, const Knowledge& knowledge) {
  // Hooks add uses and declarations, so decide first.
  std::vector<llvm::Function*> entered_by_unknown;
  std::vector<llvm::Instruction*> events;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) continue;
    if (MayHaveUnknownCaller(function, knowledge)) entered_by_unknown.push_back(&function);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isAtomic() || llvm::isa<llvm::CallBase, llvm::LandingPadInst>(instruction)) {
        events.push_back(&instruction);
      }
    }
  }
  for (llvm::Instruction* event : events) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(event)) {
      HookCall(*call, knowledge);
    } else if (event->isAtomic()) {
      HookAtomic(*event);
    } else {
      MarkAfter(*event, Sync::kFromUnknown);
    }
  }
  for (llvm::Function* function : entered_by_unknown) HookBoundary(*function, knowledge.model());
}

}  // namespace racehive::plugin
