#include "static-analyzer/instrument/plugin/runtime_interface.h"

#include <array>
#include <bit>
#include <cstddef>

#include "llvm/IR/Constants.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/ModRef.h"

namespace racehive::plugin {

static_assert(sizeof(abi::Region) == 16 && offsetof(abi::Region, site_count) == 4);

llvm::Function* DeclareRuntimeFunction(llvm::Module& module, llvm::StringRef name,
                                       llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  if (llvm::Function* declared = module.getFunction(name)) return declared;
  llvm::SmallVector<llvm::Type*, 5> types;
  for (llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Function* function = llvm::Function::Create(llvm::FunctionType::get(result, types, false),
                                                    llvm::Function::ExternalLinkage, name, module);
  function->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return function;
}

llvm::CallInst* CallRuntime(llvm::IRBuilderBase& builder, llvm::StringRef name,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Function* callee = DeclareRuntimeFunction(*builder.GetInsertBlock()->getModule(), name,
                                                  builder.getVoidTy(), arguments);
  if (callee->use_empty()) {
    callee->setCallingConv(llvm::CallingConv::PreserveMost);
    callee->setMemoryEffects(llvm::MemoryEffects::inaccessibleOrArgMemOnly());
    for (auto kind : {llvm::Attribute::NoUnwind, llvm::Attribute::WillReturn,
                      llvm::Attribute::NoCallback, llvm::Attribute::NoMerge}) {
      callee->addFnAttr(kind);
    }
  }
  llvm::CallInst* call = builder.CreateCall(callee, arguments);
  call->setCallingConv(llvm::CallingConv::PreserveMost);
  call->setTailCallKind(llvm::CallInst::TCK_NoTail);
  AddTag(*call, Tag::kHooked);
  return call;
}

llvm::Value* EmitIsSet(llvm::IRBuilderBase& builder, llvm::Value* guard) {
  return builder.CreateIsNotNull(
      builder.CreateLoad(builder.getInt8Ty(), guard, /*isVolatile=*/true));
}

llvm::MDNode* GuardWeights(llvm::LLVMContext& context, bool expect_set) {
  llvm::MDBuilder weights(context);
  return expect_set ? weights.createLikelyBranchWeights() : weights.createUnlikelyBranchWeights();
}

void GatherAllocas(llvm::Function& function) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  const auto first_other = entry.getFirstNonPHIOrDbgOrAlloca();
  for (llvm::Instruction& instruction :
       llvm::make_early_inc_range(llvm::make_range(first_other, entry.end()))) {
    auto* alloca = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (alloca != nullptr && alloca->isStaticAlloca()) alloca->moveBefore(first_other);
  }
}

llvm::Constant* TrackingGuard(llvm::Module& module) {
  llvm::GlobalVariable* guard =
      module.getOrInsertGlobal("__racehive_tracking", llvm::Type::getInt8Ty(module.getContext()));
  guard->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return guard;
}

llvm::Value* ArmedGuard(llvm::IRBuilderBase& builder, llvm::Value* site) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), site, offsetof(abi::Site, armed));
}

FunctionData::FunctionData(llvm::Function& function, bool link_time_optimised)
    : module_(*function.getParent()),
      comdat_(link_time_optimised ? nullptr : function.getComdat()) {}

llvm::GlobalVariable* FunctionData::AddVariable(llvm::Constant* value, llvm::StringRef name,
                                                size_t alignment) {
  auto* variable = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/false,
                                            llvm::GlobalValue::PrivateLinkage, value, name);
  variable->setExternallyInitialized(true);
  variable->setAlignment(llvm::Align(alignment));
  variable->setComdat(comdat_);
  return variable;
}

llvm::GlobalVariable* FunctionData::SiteFor(const llvm::CallInst& access) {
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(ProbeCallOf(access).site);
  llvm::GlobalVariable*& site = sites_[{words[0], words[1]}];
  if (site == nullptr) {
    site = AddVariable(llvm::ConstantDataArray::get(module_.getContext(), words), "racehive.site",
                       alignof(abi::Site));
  }
  return site;
}

Region FunctionData::AddRegion(llvm::ArrayRef<RegionSite> sites) {
  llvm::IRBuilder<> types(module_.getContext());
  llvm::GlobalVariable* flag = AddVariable(types.getInt8(0), "racehive.flag", 1);
  flag->setSection(abi::kFlagsSection);

  constexpr size_t kHeaderWords = sizeof(abi::Region) / sizeof(int32_t);
  auto* type = llvm::ArrayType::get(types.getInt32Ty(), kHeaderWords + sites.size());
  llvm::GlobalVariable* descriptor =
      AddVariable(llvm::Constant::getNullValue(type), "racehive.region", alignof(abi::Region));
  const auto offset_of = [&](llvm::Constant* target) {
    using llvm::ConstantExpr;
    return ConstantExpr::getTrunc(
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(target, types.getInt64Ty()),
                             ConstantExpr::getPtrToInt(descriptor, types.getInt64Ty())),
        types.getInt32Ty());
  };
  llvm::SmallVector<llvm::Constant*> words = {offset_of(flag), types.getInt32(sites.size())};
  words.resize(kHeaderWords, types.getInt32(0));
  for (const RegionSite site : sites) {
    words.push_back(offset_of(llvm::ConstantExpr::getGetElementPtr(
        types.getInt8Ty(), site.getPointer(),
        types.getInt32(site.getInt() ? abi::kNestedSite : 0))));
  }
  descriptor->setInitializer(llvm::ConstantArray::get(type, words));
  return {flag, descriptor};
}

}  // namespace racehive::plugin
