#include "static-analyzer/instrument/plugin/model_hooks.h"

#include <optional>

#include "base/loader_calls.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/runtime_interface.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {
namespace {

using abi::Sync;

// A function of the runtime that is called in place of a library's.
struct Replacement {
  const char* name;
  unsigned arguments;
  // The argument that holds the function to run.
  unsigned routine;
};

std::optional<Replacement> ReplacementFor(const llvm::CallBase& call, SyncRole role) {
  std::optional<Replacement> replacement;
  if (role == SyncRole::kPosixCreate) replacement = {"__racehive_posix_create", 4, 2};
  if (role == SyncRole::kC11Create) replacement = {"__racehive_c11_create", 3, 1};
  if (role == SyncRole::kOnce) replacement = {"__racehive_once", 2, 1};
  const bool fits = replacement && call.arg_size() == replacement->arguments &&
                    (call.use_empty() || call.getType()->isIntegerTy(32)) &&
                    llvm::all_of(call.args(), [](const llvm::Use& argument) {
                      return argument->getType()->isIntOrPtrTy();
                    });
  return fits ? replacement : std::nullopt;
}

void Replace(llvm::CallBase& call, const Replacement& replacement, SyncRole role) {
  llvm::IRBuilder<> builder(&call);
  llvm::SmallVector<llvm::Value*, 5> arguments;
  for (llvm::Value* argument : call.args()) arguments.push_back(AsPointer(builder, argument));
  arguments.push_back(call.getCalledOperand());
  if (role == SyncRole::kOnce) {
    arguments.push_back(builder.getInt32(HasTag(call, Tag::kPrivateSync) ? abi::kPrivate : 0));
  }
  llvm::Function* callee =
      DeclareRuntimeFunction(*call.getModule(), replacement.name, builder.getInt32Ty(), arguments);
  llvm::CallBase* replaced = nullptr;
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    replaced =
        builder.CreateInvoke(callee, invoke->getNormalDest(), invoke->getUnwindDest(), arguments);
  } else {
    llvm::CallInst* plain = builder.CreateCall(callee, arguments);
    plain->setTailCallKind(llvm::CallInst::TCK_NoTail);
    replaced = plain;
  }
  replaced->addFnAttr(llvm::Attribute::NoMerge);
  AddTag(*replaced, Tag::kHooked);
  if (!call.use_empty()) call.replaceAllUsesWith(replaced);
  call.eraseFromParent();
}

void ReportThread(llvm::IRBuilderBase& builder, abi::ThreadEvent event, llvm::Value* object) {
  CallRuntime(builder, "__racehive_thread",
              {builder.getInt32(static_cast<uint32_t>(event)), AsPointer(builder, object)});
}

// Marks the effects of one call.
class CallHooks {
 public:
  explicit CallHooks(llvm::CallBase& call)
      : call_(call), before_(&call), after_(call.getContext()), returns_(CanInsertAfter(call)) {
    if (returns_) InsertAfter(after_, call);
  }

  // False if the call does not fit its model, or if nothing can follow it.
  bool Add(const SyncEffect& effect);

  void Before(Sync event, llvm::Value* object = nullptr, llvm::Value* size = nullptr) {
    MarkSync(before_, event, object, size, IsPrivate(object));
  }
  bool After(Sync event, llvm::Value* object = nullptr, Success success = Success::kAlways,
             llvm::Value* size = nullptr);

 private:
  bool IsPrivate(const llvm::Value* object) const {
    return object != nullptr && HasTag(call_, Tag::kPrivateSync);
  }
  // Null if the call has no such operand.
  llvm::Value* Read(llvm::IRBuilderBase& builder, Operand operand);
  llvm::Value* ReadSize(llvm::IRBuilderBase& builder, const SyncEffect& effect);
  bool AddAllocation(const SyncEffect& effect);

  llvm::CallBase& call_;
  llvm::IRBuilder<> before_;
  llvm::IRBuilder<> after_;
  bool returns_;
};

llvm::Value* CallHooks::Read(llvm::IRBuilderBase& builder, Operand operand) {
  llvm::Value* value = nullptr;
  if (operand.index == Operand::kResult && &builder == &after_) value = &call_;
  if (operand.index >= 0 && static_cast<unsigned>(operand.index) < call_.arg_size()) {
    value = call_.getArgOperand(operand.index);
  }
  if (value == nullptr || !value->getType()->isIntOrPtrTy()) return nullptr;
  return operand.indirect ? builder.CreateLoad(builder.getPtrTy(), AsPointer(builder, value))
                          : value;
}

llvm::Value* CallHooks::ReadSize(llvm::IRBuilderBase& builder, const SyncEffect& effect) {
  const auto read = [&](Operand operand) -> llvm::Value* {
    llvm::Value* value = Read(builder, operand);
    if (value == nullptr) return nullptr;
    return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, builder.getInt64Ty())
                                           : builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
  };
  llvm::Value* size = read(effect.size);
  llvm::Value* count = read(effect.count);
  return size != nullptr && count != nullptr ? builder.CreateMul(size, count) : size;
}

bool CallHooks::After(Sync event, llvm::Value* object, Success success, llvm::Value* size) {
  if (!returns_) return call_.doesNotReturn();
  if (object != nullptr && success != Success::kAlways && call_.getType()->isIntOrPtrTy()) {
    llvm::Value* succeeded =
        success == Success::kZero ? after_.CreateIsNull(&call_) : after_.CreateIsNotNull(&call_);
    object = after_.CreateSelect(succeeded, AsPointer(after_, object), AsPointer(after_, nullptr));
  }
  MarkSync(after_, event, object, size, IsPrivate(object));
  return true;
}

bool CallHooks::AddAllocation(const SyncEffect& effect) {
  llvm::Value* block = returns_ ? Read(after_, effect.object) : nullptr;
  if (block == nullptr) return false;
  llvm::Value* size = ReadSize(after_, effect);
  return After(size != nullptr ? Sync::kAllocated : Sync::kAllocatedString, block, effect.success,
               size);
}

bool CallHooks::Add(const SyncEffect& effect) {
  // The call may change what an indirect operand points to.
  llvm::Value* object = effect.role == SyncRole::kAllocate ? nullptr : Read(before_, effect.object);
  const auto before = [&](Sync event, llvm::Value* size = nullptr) {
    if (object != nullptr) Before(event, object, size);
    return object != nullptr;
  };
  const auto after = [&](Sync event) {
    if (object == nullptr && returns_) object = Read(after_, effect.object);
    return object != nullptr && After(event, object, effect.success);
  };
  switch (effect.role) {
    case SyncRole::kLock:
      return before(Sync::kBeforeLock) && after(Sync::kLocked);
    case SyncRole::kLockShared:
      return before(Sync::kBeforeLock) && after(Sync::kLockedShared);
    case SyncRole::kUnlock:
      return before(Sync::kUnlock);
    case SyncRole::kWait:
      return before(Sync::kUnlock) && after(Sync::kLocked);
    case SyncRole::kRelease:
      return before(Sync::kRelease);
    case SyncRole::kAcquire:
      return before(Sync::kBeforeLock) && after(Sync::kAcquire);
    case SyncRole::kSend:
      Before(Sync::kSend);
      return true;
    case SyncRole::kReceive:
      return After(Sync::kReceive);
    case SyncRole::kJoin:
      return after(Sync::kJoined);
    case SyncRole::kSpawn:
    case SyncRole::kCancel:
      if (object == nullptr) return false;
      ReportThread(
          before_,
          effect.role == SyncRole::kSpawn ? abi::ThreadEvent::kSpawn : abi::ThreadEvent::kCancel,
          object);
      return true;
    case SyncRole::kAllocate:
      return AddAllocation(effect);
    case SyncRole::kFree:
      if (llvm::Value* size = ReadSize(before_, effect)) return before(Sync::kFree, size);
      return before(IsOperatorDelete(call_) ? Sync::kFreeNewBlock : Sync::kFreeMallocBlock);
    case SyncRole::kPosixCreate:
    case SyncRole::kC11Create:
    case SyncRole::kOnce:
      return ReplacementFor(call_, effect.role).has_value();
    case SyncRole::kThreadEntry:
    case SyncRole::kSleep:
      return true;
  }
  llvm_unreachable("not a role");
}

}  // namespace

bool IsOperatorDelete(const llvm::CallBase& call) {
  const llvm::StringRef name = call.getCalledOperand()->getName();
  return name.starts_with("_Zdl") || name.starts_with("_Zda");
}

bool CanInsertAfter(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call == nullptr ||
         !(call->isMustTailCall() || call->doesNotReturn() || llvm::isa<llvm::CallBrInst>(call));
}

void HookModelledCall(llvm::CallBase& call, const FunctionModel& model) {
  AddTag(call, Tag::kHooked);
  // A throw or a longjmp may leave for unknown code without passing a hooked exit.
  const bool leaves = call.doesNotReturn();
  if (model.sync.empty() && !model.opaque && !leaves) return;

  CallHooks hooks(call);
  bool described = !model.opaque && !leaves;
  for (const SyncEffect& effect : model.sync) described &= hooks.Add(effect);
  if (!described) {
    hooks.Before(Sync::kIntoUnknown);
    hooks.After(Sync::kFromUnknown);
  }
  for (const SyncEffect& effect : model.sync) {
    if (const auto replacement = ReplacementFor(call, effect.role)) {
      Replace(call, *replacement, effect.role);
      return;
    }
  }
}

void HookLoaderCall(llvm::CallBase& call) {
  const llvm::StringRef name = call.getCalledOperand()->getName();
  llvm::IRBuilder<> builder(&call);
  if (LooksUpSymbol(name) && call.arg_size() > 1) {
    return ReportThread(builder, abi::ThreadEvent::kLookUp, call.getArgOperand(1));
  }
  if (!LoadsLibrary(name) || !call.getType()->isPointerTy() || !CanInsertAfter(call)) return;
  ReportThread(builder, abi::ThreadEvent::kLoad, nullptr);
  InsertAfter(builder, call);
  ReportThread(builder, abi::ThreadEvent::kLoaded, &call);
}

void HookThreadEntry(llvm::Function& function, const FunctionModel& model) {
  for (const SyncEffect& effect : model.sync) {
    if (effect.role != SyncRole::kThreadEntry || effect.object.index < 0 ||
        static_cast<unsigned>(effect.object.index) >= function.arg_size()) {
      continue;
    }
    llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    ReportThread(builder, abi::ThreadEvent::kBegin, function.getArg(effect.object.index));
    SetNoUnknownCaller(function);
  }
}

bool IsRunByRuntime(const llvm::Use& use, const LibraryModel& library) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  const FunctionModel* model = call != nullptr ? ModelOfCall(*call, library) : nullptr;
  return model != nullptr && llvm::any_of(model->sync, [&](const SyncEffect& effect) {
           const auto replacement = ReplacementFor(*call, effect.role);
           return replacement && replacement->routine == use.getOperandNo();
         });
}

}  // namespace racehive::plugin
