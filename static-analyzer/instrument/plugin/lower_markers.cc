#include "static-analyzer/instrument/plugin/lower_markers.h"

#include <string>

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

void ReplaceByCall(llvm::CallInst& marker, llvm::StringRef name) {
  llvm::IRBuilder<> builder(&marker);
  CallRuntime(builder, name, llvm::SmallVector<llvm::Value*, 3>(marker.args()));
  marker.eraseFromParent();
}

void GuardInPlace(llvm::Function& function, bool link_time_optimised) {
  FunctionData data(function, link_time_optimised);
  for (llvm::CallInst* access : FindMarkers(function, Marker::kAccess)) {
    llvm::GlobalVariable* site = data.Site(SiteOf(*access));
    const Region region = data.AddRegion({{site, false}});
    Guard(*access, region.flag);
    llvm::IRBuilder<> builder(access);
    region.EmitEnter(builder);
    MarkProbe(*access, site);
  }
}

// A hook with no object is a call with no arguments, of a helper that all units share. That is a
// third of the code, and leaves the fast path its argument registers.
void LowerPlainHook(llvm::CallInst& hook) {
  const uint64_t event = llvm::cast<llvm::ConstantInt>(hook.getArgOperand(0))->getZExtValue();
  const std::string name = "__racehive_sync_" + std::to_string(event);
  llvm::IRBuilder<> builder(&hook);
  CallRuntime(builder, name, {});
  llvm::Function& helper = *hook.getModule()->getFunction(name);
  if (helper.isDeclaration()) {
    helper.setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
    helper.setComdat(helper.getParent()->getOrInsertComdat(name));
    helper.addFnAttr(llvm::Attribute::NoInline);
    helper.setUWTableKind(llvm::UWTableKind::Async);
    llvm::IRBuilder<> body(llvm::BasicBlock::Create(hook.getContext(), "", &helper));
    CallRuntime(body, "__racehive_sync", llvm::SmallVector<llvm::Value*, 3>(hook.args()));
    body.CreateRetVoid();
  }
  hook.eraseFromParent();
}

bool HasNoObject(const llvm::CallInst& hook) {
  return llvm::isa<llvm::ConstantPointerNull>(hook.getArgOperand(1)) &&
         llvm::isa<llvm::ConstantInt>(hook.getArgOperand(2)) &&
         llvm::cast<llvm::ConstantInt>(hook.getArgOperand(2))->isZero();
}

// Neighbouring hooks share one guard.
void LowerHooks(llvm::ArrayRef<llvm::CallInst*> hooks) {
  while (!hooks.empty()) {
    size_t count = 1;
    while (count < hooks.size() && hooks[count - 1]->getNextNode() == hooks[count]) ++count;
    llvm::CallInst& first = *hooks.front();
    Guard(first, TrackingGuard(*first.getModule()));
    llvm::Instruction* end = first.getNextNode();
    for (llvm::CallInst* hook : hooks.take_front(count)) {
      hook->moveBefore(end->getIterator());
      HasNoObject(*hook) ? LowerPlainHook(*hook) : ReplaceByCall(*hook, "__racehive_sync");
    }
    hooks = hooks.drop_front(count);
  }
}

}  // namespace

void LowerMarkers(llvm::Function& function, bool link_time_optimised) {
  GatherAllocas(function);
  GuardInPlace(function, link_time_optimised);
  const auto probes = FindMarkers(function, Marker::kProbe);
  for (llvm::CallInst* probe : probes) {
    llvm::IRBuilder<> builder(probe);
    if (HasTag(*probe, Tag::kInLoop)) Guard(*probe, ArmedGuard(builder, probe->getArgOperand(0)));
    ReplaceByCall(*probe, "__racehive_probe");
  }
  const auto hooks = FindMarkers(function, Marker::kSync);
  LowerHooks(hooks);
  if (probes.empty() && hooks.empty()) return;
  // What was inferred of the function no longer holds, and link-time optimisation would rely on it.
  for (auto kind :
       {llvm::Attribute::Memory, llvm::Attribute::NoSync, llvm::Attribute::Speculatable}) {
    function.removeFnAttr(kind);
  }
}

}  // namespace racehive::plugin
