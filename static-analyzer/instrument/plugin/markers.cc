#include "static-analyzer/instrument/plugin/markers.h"

#include <array>

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ModRef.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace racehive::plugin {
namespace {

using llvm::Attribute;

constexpr llvm::StringLiteral kPrefix = "racehive.marker.";
constexpr std::array<llvm::StringLiteral, 3> kMarkerNames = {"access", "probe", "sync"};
constexpr std::array<llvm::StringLiteral, 6> kTagNames = {"racehive.private", "racehive.known",
                                                          "racehive.hooked",  "racehive.loop",
                                                          "racehive.twin",    "racehive.fast"};
constexpr llvm::StringLiteral kNoUnknownCaller = "racehive.no_unknown_caller";

// `reads` tells that the runtime looks at the memory, so that stores to it must stay before.
llvm::CallInst* CreateMarker(llvm::IRBuilderBase& builder, Marker marker, bool reads,
                             llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::SmallString<32> name(
      {kPrefix, kMarkerNames[static_cast<int>(marker)], reads ? ".reading" : ""});
  llvm::Function* callee = module.getFunction(name);
  if (callee == nullptr) {
    llvm::SmallVector<llvm::Type*, 4> types;
    for (llvm::Value* argument : arguments) types.push_back(argument->getType());
    callee = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), types, false),
                                    llvm::GlobalValue::ExternalLinkage, name, module);
    llvm::MemoryEffects effects = llvm::MemoryEffects::inaccessibleMemOnly();
    if (reads) effects |= llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Ref);
    callee->setMemoryEffects(effects);
    for (auto kind : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoMerge,
                      Attribute::NoCallback, Attribute::NoFree, Attribute::NoSync}) {
      callee->addFnAttr(kind);
    }
    // Slightly negative, to pay for the address computations that markers keep alive.
    callee->addFnAttr("call-inline-cost", "-1");
    for (llvm::Argument& parameter : callee->args()) {
      if (!parameter.getType()->isPointerTy()) continue;
      parameter.addAttr(
          Attribute::getWithCaptureInfo(module.getContext(), llvm::CaptureInfo::none()));
      parameter.addAttr(reads ? Attribute::ReadOnly : Attribute::ReadNone);
    }
  }
  return builder.CreateCall(callee, arguments);
}

uint64_t ConstantArgument(const llvm::CallInst& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

bool ReadsMemory(const SiteKey& site) {
  return site.extent == abi::Extent::kString || site.extent == abi::Extent::kVtable ||
         site.extent >= abi::Extent::kCompared;
}

uint32_t KindOf(const SiteKey& site) {
  return static_cast<uint32_t>(site.mode) | static_cast<uint32_t>(site.extent) << 8 |
         static_cast<uint32_t>(site.after_call) << 16;
}

}  // namespace

std::optional<Marker> MarkerOf(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || callee->isIntrinsic()) return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (!name.consume_front(kPrefix)) return std::nullopt;
  for (Marker marker : {Marker::kAccess, Marker::kProbe, Marker::kSync}) {
    if (name.starts_with(kMarkerNames[static_cast<int>(marker)])) return marker;
  }
  return std::nullopt;
}

llvm::SmallVector<llvm::CallInst*> FindMarkers(llvm::Function& function, Marker marker) {
  llvm::SmallVector<llvm::CallInst*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (MarkerOf(instruction) == marker) found.push_back(llvm::cast<llvm::CallInst>(&instruction));
  }
  return found;
}

void MarkAccess(llvm::IRBuilderBase& builder, const SiteKey& site, llvm::Value* address,
                llvm::Value* size) {
  CreateMarker(builder, Marker::kAccess, ReadsMemory(site),
               {builder.getInt64(site.id), builder.getInt32(KindOf(site)), address, size});
}

SiteKey SiteOf(const llvm::CallInst& access) {
  const uint64_t kind = ConstantArgument(access, 1);
  return {.id = ConstantArgument(access, 0),
          .mode = static_cast<abi::Mode>(kind & 0xff),
          .extent = static_cast<abi::Extent>(kind >> 8 & 0xff),
          .after_call = (kind >> 16) != 0};
}

llvm::Value* AddressOf(const llvm::CallInst& access) { return access.getArgOperand(2); }

ProbeCall ProbeCallOf(const llvm::CallInst& access) {
  const SiteKey key = SiteOf(access);
  ProbeCall probe = {
      .site = {.id = key.id, .mode = key.mode, .extent = key.extent, .after_call = key.after_call},
      .base = AddressOf(access),
      .size = access.getArgOperand(3)};
  // The two probes of a call share one site.
  if (key.after_call) return probe;
  llvm::APInt offset(64, 0);
  llvm::Value* base =
      probe.base->stripAndAccumulateConstantOffsets(access.getDataLayout(), offset, true);
  if (offset.isSignedIntN(16) && base->getType() == probe.base->getType()) {
    probe.base = base;
    probe.site.offset = static_cast<int16_t>(offset.getSExtValue());
  }
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(probe.size);
  if (size != nullptr && !size->isZero() && size->getValue().isIntN(8)) {
    probe.site.bytes = size->getZExtValue();
    probe.size = llvm::UndefValue::get(size->getType());
  }
  return probe;
}

llvm::CallInst* MarkProbe(llvm::CallInst& access, llvm::Constant* site) {
  const ProbeCall call = ProbeCallOf(access);
  llvm::IRBuilder<> builder(&access);
  llvm::CallInst* probe = CreateMarker(builder, Marker::kProbe, ReadsMemory(SiteOf(access)),
                                       {site, call.base, call.size});
  access.eraseFromParent();
  return probe;
}

void MarkSync(llvm::IRBuilderBase& builder, abi::Sync event, llvm::Value* object, llvm::Value* size,
              bool is_private) {
  const uint32_t code = static_cast<uint32_t>(event) | (is_private ? abi::kPrivate : 0);
  CreateMarker(builder, Marker::kSync, event == abi::Sync::kAllocatedString,
               {builder.getInt32(code), AsPointer(builder, object),
                size != nullptr ? size : builder.getInt64(0)});
}

abi::Sync EventOf(const llvm::CallInst& hook) {
  return static_cast<abi::Sync>(ConstantArgument(hook, 0) & ~abi::kPrivate);
}

void EraseMarkerDeclarations(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.getName().starts_with(kPrefix)) function.eraseFromParent();
  }
}

// Calls keep their attributes when they become invokes, but not their metadata.
void AddTag(llvm::Instruction& instruction, Tag tag) {
  const llvm::StringRef name = kTagNames[static_cast<int>(tag)];
  llvm::LLVMContext& context = instruction.getContext();
  if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    call->addFnAttr(Attribute::get(context, name));
  } else {
    instruction.setMetadata(name, llvm::MDNode::get(context, {}));
  }
}

bool HasTag(const llvm::Instruction& instruction, Tag tag) {
  const llvm::StringRef name = kTagNames[static_cast<int>(tag)];
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr ? call->getAttributes().hasFnAttr(name) : instruction.hasMetadata(name);
}

void SetNoUnknownCaller(llvm::Function& function) {
  function.addFnAttr(kNoUnknownCaller, function.getName());
}

bool HasNoUnknownCaller(const llvm::Function& function) {
  return function.hasName() &&
         function.getFnAttribute(kNoUnknownCaller).getValueAsString() == function.getName();
}

void InsertAfter(llvm::IRBuilderBase& builder, llvm::Instruction& instruction) {
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&instruction)) {
    llvm::BasicBlock* next = invoke->getNormalDest();
    if (next->getSinglePredecessor() == nullptr) next = llvm::SplitCriticalEdge(invoke, 0);
    builder.SetInsertPoint(next->getFirstInsertionPt());
  } else {
    builder.SetInsertPoint(instruction.getNextNode());
  }
  builder.SetCurrentDebugLocation(instruction.getDebugLoc());
}

llvm::Value* AsPointer(llvm::IRBuilderBase& builder, llvm::Value* value) {
  if (value == nullptr) return llvm::ConstantPointerNull::get(builder.getPtrTy());
  if (value->getType()->isIntegerTy()) return builder.CreateIntToPtr(value, builder.getPtrTy());
  return builder.CreateAddrSpaceCast(value, builder.getPtrTy());
}

}  // namespace racehive::plugin
