#include "static-analyzer/frontend/call_lowering.h"

#include <sys/mman.h>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"
#include "static-analyzer/frontend/runtime_parts.h"
#include "static-analyzer/frontend/site_marking.h"
#include "static-analyzer/function_name.h"
#include "static-analyzer/operations.h"

namespace racehive::frontend {
namespace {

using llvm::Value;

// The functions of the C library that may run the exit handlers.
constexpr llvm::StringLiteral kExits[] = {"exit", "quick_exit", "err",   "errx",
                                          "verr", "verrx",      "error", "error_at_line"};
// The slots of std::thread::_State that a new thread calls.
constexpr unsigned kRunSlot = 2;
constexpr unsigned kDeleteSlot = 1;

// What lowering needs to know of a callee.
struct Callee {
  FunctionName name;
  ApiFunction api;
  llvm::SmallVector<SyncEffect, 1> annotated;
  // No pointer to `this` outlives a call.
  bool keeps_no_receiver = false;
};

summary::Condition ConditionOf(Success success) {
  if (success == Success::kAlways) return summary::ALWAYS;
  return success == Success::kZero ? summary::IF_ZERO : summary::IF_NONZERO;
}

// Lowers one call.
class CallLowering {
 public:
  CallLowering(llvm::CallBase& call, const Callee& callee, Markers& markers)
      : call_(call),
        callee_(callee),
        function_(*DirectCallee(call)),
        markers_(markers),
        before_(&call),
        after_(&call) {}

  void Lower(const FunctionModel* model) {
    if (function_.isDeclaration() && llvm::is_contained(kExits, function_.getName()))
      Mark(summary::EXIT);
    if (model != nullptr && !(callee_.api.flat && model->flow.empty())) {
      LowerModelled(*model);
    } else if (!callee_.annotated.empty()) {
      for (const SyncEffect& effect : callee_.annotated) LowerSync(effect);
      EscapeArguments();
      Markers::SetModelled(call_);
    } else if (callee_.api.flat && !(callee_.name.is_template && !function_.isDeclaration())) {
      LowerFlat();
    } else if (callee_.name.Qualified() == "std::lock" && TakesPlainMutexes()) {
      // It takes them all, by a loop that no lockset can follow.
      for (Value* lock : call_.args()) Lock(After(), lock, 0);
      Markers::SetModelled(call_);
    } else if (callee_.keeps_no_receiver && function_.isDeclaration()) {
      EscapeArguments();
      Markers::SetModelled(call_);
    }
  }

 private:
  llvm::IRBuilder<>& After() {
    if (!after_placed_) after_.SetInsertPoint(InsertionPointAfter(call_));
    after_placed_ = true;
    after_.SetCurrentDebugLocation(call_.getDebugLoc());
    return after_;
  }

  Value* Mark(summary::Op op, llvm::ArrayRef<Value*> operands = {}, llvm::Type* type = nullptr) {
    return markers_.Insert(before_, {.op = op}, operands, type);
  }
  Value* Load(Value* address) { return before_.CreateLoad(before_.getPtrTy(), address); }
  Value* Near(Value* pointer) { return Mark(summary::INDEX, pointer, before_.getPtrTy()); }
  Value* Null() { return llvm::ConstantPointerNull::get(before_.getPtrTy()); }
  Value* Argument(unsigned index) {
    return index < call_.arg_size() ? call_.getArgOperand(index) : Null();
  }

  Value* ValueOf(Operand operand) {
    if (operand.index == Operand::kNone) return Null();
    Value* value = operand.index == Operand::kResult ? &call_ : Argument(operand.index);
    return operand.indirect && operand.index >= 0 ? Load(value) : value;
  }

  bool TakesPlainMutexes() const {
    return llvm::all_of(callee_.name.references, [](const ReferenceParameter& parameter) {
      return llvm::StringRef(parameter.type).starts_with("std::") &&
             llvm::StringRef(parameter.type).ends_with("mutex");
    });
  }

  void Lock(llvm::IRBuilder<>& builder, Value* lock, uint32_t flags,
            Success success = Success::kAlways) {
    llvm::SmallVector<Value*, 2> operands = {lock};
    if (success != Success::kAlways) operands.push_back(&call_);
    markers_.Insert(builder,
                    {.op = summary::LOCK, .condition = ConditionOf(success), .flags = flags},
                    operands);
  }

  // What a prebuilt member of a thread-safe type is given, and returns, is in unknown hands.
  void EscapeArguments() {
    if (!function_.isDeclaration() || !callee_.keeps_no_receiver) return;
    const unsigned receiver = function_.hasStructRetAttr() ? 1 : 0;
    for (unsigned i = 0; i < call_.arg_size(); ++i) {
      if (i != receiver && Argument(i)->getType()->isPointerTy())
        Mark(summary::ESCAPE, Argument(i));
    }
  }

  // Where an exception that leaves the call goes first. Null if it leaves the function.
  llvm::BasicBlock* Handler() const {
    const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call_);
    return invoke != nullptr ? invoke->getUnwindDest() : nullptr;
  }

  void CallThrough(Value* function, llvm::ArrayRef<Value*> arguments, llvm::BasicBlock* handler) {
    llvm::CallInst* call =
        before_.CreateCall(llvm::FunctionType::get(before_.getVoidTy(), true), function, arguments);
    if (handler == nullptr) return;
    llvm::changeToInvokeAndSplitBasicBlock(call, handler);
    before_.SetInsertPoint(&call_);
  }

  // An initialiser that throws gives up the flag, and leaves the work undone. Null if the unit has
  // no handler that could come to see that.
  llvm::BasicBlock* AbandonOnce(Value* flag) {
    llvm::Function& owner = *call_.getFunction();
    const auto catcher = llvm::find_if(
        *owner.getParent(), [](const llvm::Function& other) { return other.hasPersonalityFn(); });
    if (catcher == owner.getParent()->end()) return nullptr;
    if (!owner.hasPersonalityFn()) owner.setPersonalityFn(catcher->getPersonalityFn());
    llvm::LLVMContext& context = owner.getContext();
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", &owner));
    builder.SetCurrentDebugLocation(call_.getDebugLoc());
    llvm::LandingPadInst* pad = builder.CreateLandingPad(
        llvm::StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
    pad->setCleanup(true);
    markers_.Insert(builder, {.op = summary::UNLOCK}, flag);
    if (Handler() == nullptr) {
      builder.CreateResume(pad);
    } else {
      llvm::BasicBlock* never = llvm::BasicBlock::Create(context, "", &owner);
      builder.CreateInvoke(&markers_.thrower(), never, Handler());
      llvm::IRBuilder<>(never).CreateUnreachable();
    }
    return pad->getParent();
  }

  void Spawn(Value* handle, Value* argument, llvm::ArrayRef<Value*> functions, uint32_t flags) {
    llvm::SmallVector<Value*, 3> operands = {argument};
    operands.append(functions.begin(), functions.end());
    // A call that throws has started nothing.
    llvm::CallInst* thread = markers_.Insert(
        After(), {.op = summary::SPAWN, .flags = flags, .call = callee_.name.Qualified()}, operands,
        before_.getInt64Ty());
    // Then ~thread is seen to end the program on a path that has not joined.
    thread->addRangeRetAttr(llvm::ConstantRange(llvm::APInt(64, 1), llvm::APInt(64, 0)));
    if (handle == nullptr || !handle->getType()->isPointerTy()) return;
    After().CreateStore(thread, handle);
    fully_modelled_.push_back(0);
  }

  void LowerSync(const SyncEffect& effect) {
    const llvm::StringRef symbol = function_.getName();
    switch (effect.role) {
      case SyncRole::kLock:
      case SyncRole::kLockShared:
        return Lock(After(), ValueOf(effect.object),
                    effect.role == SyncRole::kLock ? 0 : summary::SHARED, effect.success);
      case SyncRole::kUnlock:
        Mark(summary::UNLOCK, ValueOf(effect.object));
        return;
      case SyncRole::kPosixCreate:
        return Spawn(Argument(0), Argument(3), Argument(2), 0);
      case SyncRole::kC11Create:
        return Spawn(Argument(0), Argument(2), Argument(1), 0);
      case SyncRole::kSpawn:
        return LowerStdThread(effect.object);
      case SyncRole::kJoin:
        // The timed and trying forms often fail.
        if (!symbol.ends_with("_np")) Mark(summary::JOIN, ValueOf(effect.object));
        return;
      case SyncRole::kFree:
        fully_modelled_.push_back(effect.object.index);
        return;
      case SyncRole::kWait:
        // It only reads the lock's address from a guard.
        if (effect.object.indirect) fully_modelled_.push_back(effect.object.index);
        return;
      case SyncRole::kCancel:
        Mark(summary::END_THREAD);
        return;
      case SyncRole::kOnce:
        Lock(before_, Argument(0), summary::ONCE);
        CallThrough(Argument(1), {}, AbandonOnce(Argument(0)));
        return FinishOnce(Argument(0));
      default:
        return;
    }
  }

  void LowerStdThread(Operand object) {
    Value* state = ValueOf(object);
    if (!state->getType()->isPointerTy()) return;
    if (object.indirect) Clear(object.index);
    Value* table = Load(state);
    const auto slot = [&](unsigned index) {
      return Load(before_.CreateConstGEP1_32(before_.getInt8Ty(), table, index * sizeof(void*)));
    };
    Spawn(Argument(0), state, {slot(kRunSlot), slot(kDeleteSlot)}, 0);
  }

  void Clear(int argument) {
    before_.CreateStore(before_.getInt64(0), Argument(argument));
    fully_modelled_.push_back(argument);
  }

  void FinishOnce(Value* flag) {
    Mark(summary::UNLOCK, flag);
    Lock(After(), flag, summary::ONCE | summary::SHARED);
  }

  // The C++ runtime's own functions, whose meaning is no business of a model's.
  void LowerRuntime() {
    const llvm::StringRef symbol = function_.getName();
    if (symbol == "__cxa_guard_acquire") {
      Lock(After(), Argument(0), summary::ONCE, Success::kNonZero);
      Lock(After(), Argument(0), summary::ONCE | summary::SHARED, Success::kZero);
    } else if (symbol == "__cxa_guard_release") {
      FinishOnce(Argument(0));
    } else if (symbol == "__cxa_guard_abort") {
      Mark(summary::UNLOCK, Argument(0));
    } else if (symbol == "pthread_exit" || symbol == "thrd_exit") {
      Mark(summary::END_THREAD);
    } else if (callee_.name.scope == "std::thread" &&
               llvm::is_contained({"join", "detach"}, callee_.name.base)) {
      Clear(0);
    }
  }

  Value* Allocate(const FunctionModel& model) {
    Marker block{.op = summary::HEAP};
    for (const SyncEffect& effect : model.sync) {
      if (effect.role != SyncRole::kAllocate || effect.count.index != Operand::kNone) continue;
      const auto* size = llvm::dyn_cast<llvm::ConstantInt>(ValueOf(effect.size));
      if (size != nullptr) block.size = size->getZExtValue();
    }
    return markers_.Insert(before_, block, {}, before_.getPtrTy());
  }

  // Unknown code gets what lies at `pointer`, and unless the call only sends, may replace it.
  void ExchangeContents(Value* pointer, const FunctionModel& model) {
    Value* unknown = Mark(summary::UNKNOWN, {}, before_.getPtrTy());
    CopyRange(unknown, pointer, model);
    const bool only_sends = model.sync.size() == 1 && model.sync[0].role == SyncRole::kSend;
    if (!only_sends) CopyRange(pointer, unknown, model);
  }

  void CopyRange(Value* to, Value* from, const FunctionModel& model) {
    if (!to->getType()->isPointerTy() || !from->getType()->isPointerTy()) return;
    // `fread` counts items, so it has no length here.
    const bool has_length = !model.memory.empty() && model.memory[0].length.index >= 0;
    Value* length = has_length && to != from ? ValueOf(model.memory[0].length)
                                             : Mark(summary::COPY, {}, before_.getInt64Ty());
    before_.CreateMemMove(to, {}, from, {}, length);
  }

  void LowerFlow(const FlowEffect& flow, const FunctionModel& model) {
    const bool of_result = flow.first.index == Operand::kResult;
    switch (flow.role) {
      case FlowRole::kReturns:
        return results_.push_back(ReturnsItsArgument() ? ValueOf(flow.first)
                                                       : Near(ValueOf(flow.first)));
      case FlowRole::kFresh:
        if (of_result) return results_.push_back(Allocate(model));
        if (flow.first.indirect) before_.CreateStore(Allocate(model), Argument(flow.first.index));
        return;
      case FlowRole::kCopies:
        if (of_result && results_.empty()) return;
        return CopyRange(of_result ? results_.back() : ValueOf(flow.first), ValueOf(flow.second),
                         model);
      case FlowRole::kStores:
        if (of_result || !ValueOf(flow.first)->getType()->isPointerTy()) return;
        // A string is entered anywhere. A container's nodes are linked at their start.
        if (callee_.name.scope.empty()) {
          // The place may be null, and a plain store there would mark the code as unreachable.
          before_.CreateStore(Near(ValueOf(flow.second)),
                              Mark(summary::COPY, ValueOf(flow.first), before_.getPtrTy()));
        } else {
          LinkNodes(ValueOf(flow.first), ValueOf(flow.second));
        }
        return;
      case FlowRole::kKeeps:
        if (of_result) return results_.push_back(Mark(summary::UNKNOWN, {}, before_.getPtrTy()));
        if (flow.first.indirect) return ExchangeContents(Argument(flow.first.index), model);
        Mark(summary::ESCAPE, ValueOf(flow.first));
        return;
      case FlowRole::kShares: {
        const auto* flags = llvm::dyn_cast<llvm::ConstantInt>(ValueOf(flow.second));
        if (flags != nullptr && (flags->getZExtValue() & MAP_SHARED) == 0) return;
        Mark(summary::ESCAPE, ValueOf(flow.first));
        for (Value* result : results_) Mark(summary::ESCAPE, result);
        return;
      }
      case FlowRole::kCalls:
        return LowerCallback(flow.first);
      case FlowRole::kAtExit:
        Mark(function_.getName().contains("thread") ? summary::AT_THREAD_EXIT : summary::AT_EXIT,
             {ValueOf(flow.first), ValueOf(flow.second)});
        return;
      case FlowRole::kStarts:
      case FlowRole::kHandlesSignal:
        return Spawn(nullptr, ValueOf(flow.second), ValueOf(flow.first), summary::REPEATED);
    }
  }

  // C++ functions return references and nodes, and not pointers into the middle of something.
  bool ReturnsItsArgument() const { return !callee_.name.scope.empty(); }

  // Any link of a tree's or a list's node may come to hold `other`.
  void LinkNodes(Value* node, Value* other) {
    const bool is_tree = llvm::StringRef(callee_.name.base).contains("tree");
    // Fields, since an offset in bytes would look like a walk through the node.
    llvm::Type* pointer = before_.getPtrTy();
    llvm::Type* links = llvm::StructType::get(pointer, pointer, pointer, pointer);
    for (const unsigned word :
         is_tree ? llvm::SmallVector<unsigned>{1, 2, 3} : llvm::SmallVector<unsigned>{0, 1}) {
      Value* link = before_.CreateStructGEP(links, node, word);
      Value* linked = Mark(summary::COPY, {other, Load(link)}, before_.getPtrTy());
      before_.CreateStore(linked, link);
      results_.push_back(linked);
    }
  }

  void LowerCallback(Operand callback) {
    llvm::SmallVector<Value*, 4> pointers;
    for (const auto& [position, argument] : llvm::enumerate(call_.args())) {
      if (static_cast<int>(position) == callback.index || !argument->getType()->isPointerTy())
        continue;
      pointers.push_back(Near(argument));
    }
    Value* any = Mark(summary::COPY, pointers, before_.getPtrTy());
    // The library may call it any number of times.
    for (int i = 0; i < 2; ++i) CallThrough(ValueOf(callback), {any, any, any}, Handler());
  }

  void LowerModelled(const FunctionModel& model) {
    for (const FlowEffect& flow : model.flow) LowerFlow(flow, model);
    for (const SyncEffect& effect : model.sync) LowerSync(effect);
    LowerRuntime();
    if (call_.hasFnAttr(llvm::Attribute::ReturnsTwice)) Mark(summary::REENTER);
    if (model.from_user) {
      Markers::SetModelled(call_);
      if (!results_.empty()) ReplaceResult();
      return;
    }
    if (results_.empty() && call_.getType()->isPointerTy()) {
      results_.push_back(
          &markers_.StaticMemoryOf(model.buffer.empty() ? function_.getName() : model.buffer));
    }
    const auto sleeps = [](const SyncEffect& effect) { return effect.role == SyncRole::kSleep; };
    // Unlike a sleep, any other call tells that its loop does more than spin.
    if (call_.getType()->isVoidTy() && llvm::none_of(model.sync, sleeps)) Mark(summary::COPY);
    if (!call_.use_empty() || llvm::none_of(model.sync, sleeps)) ReplaceResult();
    RemoveCall();
  }

  // A string's first word points to its characters, which are a block of their own.
  void LowerFlat() {
    const bool returns_string = function_.hasStructRetAttr();
    Value* receiver = Argument(0);
    if (!receiver->getType()->isPointerTy()) receiver = Null();
    if (returns_string || callee_.name.is_constructor) {
      before_.CreateStore(markers_.Insert(before_, {.op = summary::HEAP}, {}, before_.getPtrTy()),
                          receiver);
    }
    // Two strings that are both written swap or hand over their characters.
    llvm::SmallVector<Value*, 2> written;
    for (const MemoryEffect& effect : callee_.api.memory) {
      if (effect.mode == AccessMode::kWrite) written.push_back(ValueOf(effect.address));
    }
    if (written.size() == 2) {
      before_.CreateStore(Load(written[1]), written[0]);
      if (callee_.name.base == "swap") before_.CreateStore(Load(written[0]), written[1]);
    }
    if (call_.getRetDereferenceableBytes() > sizeof(wchar_t)) {
      results_.push_back(receiver);
    } else if (!call_.getType()->isIntegerTy() && !call_.use_empty()) {
      results_.push_back(Near(Load(receiver)));
    }
    ReplaceResult();
    RemoveCall();
  }

  void ReplaceResult() {
    if (call_.getType()->isVoidTy()) return;
    // A result that may be null must not become an address that is known not to be.
    const bool as_is = results_.size() == 1 && results_[0]->getType() == call_.getType() &&
                       (markers_.Find(*results_[0]) != nullptr || call_.isReturnNonNull());
    call_.replaceAllUsesWith(as_is ? results_[0] : Mark(summary::COPY, results_, call_.getType()));
  }

  // The call may have changed whatever it was given, except where its model has said it all.
  void RemoveCall() {
    for (const auto& [position, argument] : llvm::enumerate(call_.args())) {
      const bool matters =
          argument->getType()->isPointerTy() && !llvm::isa<llvm::Constant>(argument);
      if (matters && !llvm::is_contained(fully_modelled_, position))
        Mark(summary::INDEX, argument.get());
    }

    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call_)) {
      before_.CreateInvoke(&markers_.thrower(), invoke->getNormalDest(), invoke->getUnwindDest());
    } else if (!call_.doesNotThrow()) {
      before_.CreateCall(&markers_.thrower());
    }
    call_.eraseFromParent();
  }

  llvm::CallBase& call_;
  const Callee& callee_;
  llvm::Function& function_;
  Markers& markers_;
  llvm::IRBuilder<> before_;
  llvm::IRBuilder<> after_;
  bool after_placed_ = false;
  // What the call may return.
  llvm::SmallVector<Value*, 2> results_;
  // The arguments whose memory the call changes only as the lowered code does.
  llvm::SmallVector<size_t, 2> fully_modelled_;
};

bool IsCallee(const llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  return call != nullptr && call->isCallee(&use);
}

void AddStandIn(llvm::Function& function, const FunctionModel* model) {
  llvm::Function* stand_in =
      llvm::Function::Create(function.getFunctionType(), llvm::GlobalValue::LinkOnceAnyLinkage,
                             Markers::kStandInPrefix + function.getName(), function.getParent());
  if (model == nullptr || model->opaque || !model->sync.empty() || function.doesNotReturn())
    Markers::SetNeedsHooks(*stand_in);
  function.replaceUsesWithIf(stand_in, [](llvm::Use& use) {
    return !IsCallee(use) && !llvm::isa<llvm::Function>(use.getUser());
  });
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", stand_in));
  const llvm::SmallVector<Value*> arguments(llvm::make_pointer_range(stand_in->args()));
  Value* result = builder.CreateCall(&function, arguments);
  builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

// The fast path of a static local's initialisation.
void MarkGuardTest(llvm::LoadInst& load, Markers& markers) {
  if (!load.isAtomic() || !load.getPointerOperand()->getName().starts_with("_ZGV")) return;
  llvm::IRBuilder<> builder(load.getNextNode());
  markers.Insert(builder,
                 {.op = summary::LOCK,
                  .condition = summary::IF_NONZERO,
                  .flags = summary::ONCE | summary::SHARED},
                 {load.getPointerOperand(), &load});
}

}  // namespace

void LowerLibraryCalls(llvm::Module& module, const LibraryModel& model, SourceFacts& facts,
                       Markers& markers) {
  DefineRuntimeParts(module);
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(module))) {
    if (!function->isDeclaration() || llvm::all_of(function->uses(), IsCallee)) continue;
    const FunctionModel* known = model.Find(*function);
    if (known != nullptr || model.FindApi(*function).flat) AddStandIn(*function, known);
  }
  std::vector<llvm::CallBase*> calls;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) MarkGuardTest(*load, markers);
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const llvm::Function* callee = call != nullptr ? DirectCallee(*call) : nullptr;
      if (callee != nullptr && !callee->isIntrinsic() && markers.Find(*call) == nullptr) {
        calls.push_back(call);
      }
    }
  }
  llvm::DenseMap<const llvm::Function*, Callee> callees;
  for (llvm::CallBase* call : calls) {
    const llvm::Function& function = *DirectCallee(*call);
    const auto [callee, is_new] = callees.try_emplace(&function);
    if (is_new) {
      const ApiFunction api = model.FindApi(function);
      callee->second = {.name = ParseFunctionName(function.getName()),
                        .api = api,
                        .annotated = facts.AnnotatedEffects(function),
                        .keeps_no_receiver = api.thread_safe || facts.IsLockMember(function)};
    }
    const FunctionModel* known = ModelOfCall(*call, model);
    // A thread's entry has a model, and is called like any other function.
    if (known != nullptr && !known->from_user && !function.isDeclarationForLinker()) continue;
    CallLowering(*call, callee->second, markers).Lower(known);
  }
}

}  // namespace racehive::frontend
