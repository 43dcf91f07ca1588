#include "static-analyzer/instrument/plugin/lower_markers.h"

#include <string>

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/runtime_interface.h"

namespace racehive::plugin {
namespace {

// Moves the marker to a block of its own, which runs only while the byte at `guard` is set.
void Guard(llvm::CallInst& marker, llvm::Value* guard) {
  llvm::IRBuilder<> builder(&marker);
  llvm::Instruction* end =
      llvm::SplitBlockAndInsertIfThen(EmitIsSet(builder, guard), marker.getIterator(),
                                      /*Unreachable=*/false, GuardWeights(marker.getContext()));
  marker.moveBefore(end->getIterator());
}

llvm::SmallVector<llvm::Value*, 3> ArgumentsOf(llvm::CallInst& marker) {
  return llvm::SmallVector<llvm::Value*, 3>(marker.args());
}

llvm::CallInst* ReplaceByCall(llvm::CallInst& marker, llvm::StringRef name) {
  llvm::IRBuilder<> builder(&marker);
  llvm::CallInst* call = CallRuntime(builder, name, ArgumentsOf(marker));
  marker.eraseFromParent();
  return call;
}

void GuardInPlace(llvm::Function& function, bool link_time_optimised) {
  FunctionData data(function, link_time_optimised);
  for (llvm::CallInst* access : FindMarkers(function, Marker::kAccess)) {
    llvm::GlobalVariable* site = data.SiteFor(*access);
    const Region region = data.AddRegion({{site, false}});
    Guard(*access, region.flag);
    llvm::IRBuilder<> builder(access);
    region.EmitEnter(builder);
    MarkProbe(*access, site);
  }
}

bool HasNoObject(const llvm::CallInst& hook) {
  return llvm::all_of(llvm::drop_begin(hook.args()), [](const llvm::Use& argument) {
    const auto* constant = llvm::dyn_cast<llvm::Constant>(argument);
    return constant != nullptr && constant->isNullValue();
  });
}

// A hook with no object is a call with no arguments, of a guarded helper that all units share. That
// is a third of the code, and leaves the fast path its argument registers.
void ReplaceByHelper(llvm::CallInst& hook) {
  const uint64_t event = llvm::cast<llvm::ConstantInt>(hook.getArgOperand(0))->getZExtValue();
  const std::string name = "__racehive_sync_" + std::to_string(event);
  llvm::Module& module = *hook.getModule();
  llvm::IRBuilder<> builder(&hook);
  CallRuntime(builder, name, {});
  llvm::Function& helper = *module.getFunction(name);
  if (helper.isDeclaration()) {
    helper.setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
    helper.setComdat(module.getOrInsertComdat(name));
    helper.addFnAttr(llvm::Attribute::NoInline);
    helper.setUWTableKind(llvm::UWTableKind::Async);
    llvm::IRBuilder<> body(llvm::BasicBlock::Create(hook.getContext(), "", &helper));
    body.SetInsertPoint(body.CreateRetVoid());
    llvm::CallInst* copy = body.CreateCall(hook.getCalledFunction(), ArgumentsOf(hook));
    Guard(*copy, TrackingGuard(module));
    ReplaceByCall(*copy, "__racehive_sync");
  }
  hook.eraseFromParent();
}

// A hook must keep its order among probes and synchronisation, but the program's own computing may
// fall on either side of it. Returns the event that comes before it in its block, if any.
llvm::Instruction* PreviousEvent(llvm::CallInst& hook) {
  llvm::Instruction* previous = hook.getPrevNode();
  while (previous != nullptr && !previous->isAtomic() && !previous->isVolatile() &&
         !llvm::is_contained(hook.args(), previous) &&
         (!llvm::isa<llvm::CallBase>(previous) || llvm::isa<llvm::LifetimeIntrinsic>(previous))) {
    previous = previous->getPrevNode();
  }
  return previous;
}

// Lets a hook share the guard of the one before it, or at least not part an indirect call from the
// load of its target.
void Hoist(llvm::CallInst& hook) {
  llvm::Instruction* event = PreviousEvent(hook);
  const auto* next = llvm::dyn_cast<llvm::CallBase>(hook.getNextNode());
  if (event != nullptr && MarkerOf(*event) == Marker::kSync) {
    hook.moveAfter(event);
  } else if (next != nullptr && hook.getPrevNode() == next->getCalledOperand() &&
             llvm::isa<llvm::LoadInst>(hook.getPrevNode()) && hook.getPrevNode() != event) {
    hook.moveBefore(hook.getPrevNode()->getIterator());
  }
}

// Hooks that follow one another, and so share a guard.
struct HookGroup {
  llvm::SmallVector<llvm::CallInst*, 2> hooks;
  bool needs_guard = true;
};

// A guard only saves time, so rare code does without where the callee has one. Probed code runs
// only under an agent, and the runtime then makes the test itself.
llvm::SmallVector<HookGroup> GroupHooks(llvm::Function& function) {
  llvm::SmallVector<HookGroup> groups;
  for (llvm::BasicBlock& block : function) {
    const bool is_rare = block.isEHPad() ||
                         llvm::isa<llvm::UnreachableInst, llvm::ResumeInst>(block.getTerminator());
    bool is_probed = function.getName().ends_with(kTwinSuffix) && function.hasOptSize();
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
      const std::optional<Marker> marker = MarkerOf(instruction);
      is_probed |= marker == Marker::kProbe;
      if (marker != Marker::kSync) continue;
      auto& hook = llvm::cast<llvm::CallInst>(instruction);
      if (!is_probed) Hoist(hook);
      if (groups.empty() || groups.back().hooks.back() != hook.getPrevNode()) {
        groups.push_back({.needs_guard = false});
      }
      groups.back().hooks.push_back(&hook);
      groups.back().needs_guard |= !is_probed && !(is_rare && HasNoObject(hook));
    }
  }
  return groups;
}

void GuardGroup(const HookGroup& group) {
  llvm::CallInst& first = *group.hooks.front();
  Guard(first, TrackingGuard(*first.getModule()));
  llvm::Instruction* end = first.getNextNode();
  for (llvm::CallInst* hook : group.hooks) hook->moveBefore(end->getIterator());
}

// The atomic load between two groups, if the first is only its switch point.
llvm::LoadInst* LoadBetween(const HookGroup& before, const HookGroup& after) {
  llvm::CallInst& hook = *before.hooks.front();
  auto* load = llvm::dyn_cast<llvm::LoadInst>(hook.getNextNode());
  const bool fits = before.needs_guard && after.needs_guard &&
                    EventOf(hook) == abi::Sync::kBeforeAtomicLoad && load != nullptr &&
                    load->isAtomic() && !load->isVolatile() &&
                    load->getNextNode() == after.hooks.front();
  return fits ? load : nullptr;
}

// A load can be repeated, so one guard after it serves both its hooks.
void GuardRepeatedLoad(llvm::CallInst& before, llvm::LoadInst& load, const HookGroup& after) {
  GuardGroup(after);
  llvm::BasicBlock& guarded = *after.hooks.front()->getParent();
  llvm::Instruction* again = load.clone();
  again->insertBefore(guarded.begin());
  before.moveBefore(guarded.begin());
  auto* value = llvm::PHINode::Create(load.getType(), 2, "", guarded.getSingleSuccessor()->begin());
  load.replaceAllUsesWith(again);
  again->replaceUsesOutsideBlock(value, &guarded);
  value->addIncoming(&load, load.getParent());
  value->addIncoming(again, &guarded);
}

void LowerHooks(llvm::ArrayRef<HookGroup> groups) {
  for (size_t i = 0; i < groups.size(); ++i) {
    llvm::LoadInst* load = i + 1 < groups.size() ? LoadBetween(groups[i], groups[i + 1]) : nullptr;
    if (load != nullptr) {
      GuardRepeatedLoad(*groups[i].hooks.front(), *load, groups[i + 1]);
      ++i;
    } else if (groups[i].needs_guard) {
      GuardGroup(groups[i]);
    }
  }
  for (const HookGroup& group : groups) {
    for (llvm::CallInst* hook : group.hooks) {
      if (HasNoObject(*hook)) {
        ReplaceByHelper(*hook);
        continue;
      }
      llvm::CallInst* call = ReplaceByCall(*hook, "__racehive_sync");
      // Its object's address is then computed behind the guard.
      if (group.needs_guard) call->addFnAttr(llvm::Attribute::Cold);
    }
  }
}

}  // namespace

void LowerMarkers(llvm::Function& function, bool link_time_optimised) {
  GatherAllocas(function);
  const auto hooks = GroupHooks(function);
  LowerHooks(hooks);
  GuardInPlace(function, link_time_optimised);
  const auto probes = FindMarkers(function, Marker::kProbe);
  for (llvm::CallInst* probe : probes) {
    llvm::IRBuilder<> builder(probe);
    if (HasTag(*probe, Tag::kInLoop)) Guard(*probe, ArmedGuard(builder, probe->getArgOperand(0)));
    ReplaceByCall(*probe, "__racehive_probe");
  }
  if (probes.empty() && hooks.empty()) return;
  // What was inferred of the function no longer holds, and link-time optimisation would rely on it.
  for (auto kind :
       {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::Speculatable}) {
    function.removeFnAttr(kind);
  }
}

}  // namespace racehive::plugin
