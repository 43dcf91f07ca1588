#include "static-analyzer/instrument/plugin/confinement.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "static-analyzer/instrument/plugin/runtime_interface.h"

namespace racehive::plugin {
namespace {

constexpr llvm::StringLiteral kRenew = "__racehive_renew";

void ReportHeapBlocks(llvm::Function& function) {
  for (llvm::CallInst* hook : FindMarkers(function, Marker::kSync)) {
    const abi::Sync event = EventOf(*hook);
    if (event < abi::Sync::kAllocated || event > abi::Sync::kFreeNewBlock) continue;
    llvm::IRBuilder<> builder(hook);
    CallRuntime(builder, kRenew,
                {builder.getInt32(static_cast<uint32_t>(event)), hook->getArgOperand(1),
                 hook->getArgOperand(2)});
  }
}

// An exception or a longjmp may skip the end of a scope, and so its start counts too.
void ReportLocal(llvm::AllocaInst& local) {
  llvm::SmallVector<llvm::Instruction*> bounds;
  for (llvm::User* user : local.users()) {
    if (auto* bound = llvm::dyn_cast<llvm::LifetimeIntrinsic>(user)) bounds.push_back(bound);
  }
  llvm::Function& function = *local.getFunction();
  if (bounds.empty() && local.isStaticAlloca()) {
    bounds.push_back(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    for (llvm::BasicBlock& block : function) {
      if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
      llvm::Instruction* tail_call = block.getTerminatingMustTailCall();
      bounds.push_back(tail_call != nullptr ? tail_call : block.getTerminator());
    }
  } else if (bounds.empty()) {
    bounds.push_back(local.getNextNode());
  }
  for (llvm::Instruction* bound : bounds) {
    llvm::IRBuilder<> builder(bound);
    llvm::Value* size = builder.CreateMul(
        builder.CreateZExtOrTrunc(local.getArraySize(), builder.getInt64Ty()),
        builder.getInt64(local.getDataLayout().getTypeAllocSize(local.getAllocatedType())));
    CallRuntime(builder, kRenew,
                {builder.getInt32(static_cast<uint32_t>(abi::Sync::kAllocated)), &local, size});
  }
}

void ReportLocals(llvm::Function& function) {
  GatherAllocas(function);
  llvm::SmallVector<llvm::AllocaInst*> shared;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    // Any local that a probe or another function can see.
    if (local != nullptr && !llvm::isAllocaPromotable(local)) shared.push_back(local);
  }
  for (llvm::AllocaInst* local : shared) ReportLocal(*local);
}

}  // namespace

bool NameOwnerDeclaration(const Operation& operation, const Knowledge& knowledge) {
  constexpr unsigned kSiteArgument = 2;
  auto* call = llvm::dyn_cast<llvm::CallBase>(operation.instruction);
  const llvm::Function* callee = call != nullptr ? DirectCallee(*call) : nullptr;
  if (callee == nullptr || !DeclaresOwner(callee->getName())) return false;
  if (operation.accesses.empty() || call->arg_size() <= kSiteArgument ||
      !knowledge.Holds(kProbe, operation.accesses[0].site)) {
    return true;
  }
  llvm::Use& site = call->getArgOperandUse(kSiteArgument);
  if (site->getType()->isIntegerTy(64)) {
    site = llvm::ConstantInt::get(site->getType(), operation.accesses[0].site);
  }
  return true;
}

void ReportLifetimes(llvm::Module& module, const Knowledge& knowledge) {
  if (!knowledge.Holds(kConfines, kWholeProgram)) return;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) continue;
    ReportHeapBlocks(function);
    if (knowledge.Holds(kConfinesLocals, kWholeProgram)) ReportLocals(function);
    // Link-time optimisation would rely on what was inferred without these calls.
    function.removeFnAttr(llvm::Attribute::Memory);
  }
}

}  // namespace racehive::plugin
