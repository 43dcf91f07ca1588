#include "static-analyzer/frontend/runtime_parts.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace racehive::frontend {
namespace {

constexpr llvm::StringLiteral kOnceProxy = "__once_proxy";
constexpr llvm::StringLiteral kOnceFunction = "_ZSt11__once_call";
constexpr llvm::StringLiteral kOnceArgument = "_ZSt15__once_callable";
constexpr llvm::StringLiteral kThreadStateVtable = "_ZTVNSt6thread6_StateE";

}  // namespace

void DefineRuntimeParts(llvm::Module& module) {
  for (const llvm::StringRef name : {kOnceFunction, kOnceArgument, kThreadStateVtable}) {
    llvm::GlobalVariable* variable = module.getNamedGlobal(name);
    if (variable == nullptr) continue;
    variable->setInitializer(llvm::Constant::getNullValue(variable->getValueType()));
    variable->setLinkage(llvm::GlobalValue::LinkOnceAnyLinkage);
  }
  llvm::Function* proxy = module.getFunction(kOnceProxy);
  llvm::GlobalVariable* target = module.getNamedGlobal(kOnceFunction);
  if (proxy == nullptr || target == nullptr || !proxy->isDeclaration()) return;
  proxy->setLinkage(llvm::GlobalValue::LinkOnceAnyLinkage);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", proxy));
  builder.CreateCall(proxy->getFunctionType(), builder.CreateLoad(builder.getPtrTy(), target));
  builder.CreateRetVoid();
}

void ResolveOnceProxy(llvm::Function& function) {
  const llvm::Module& module = *function.getParent();
  const llvm::Function* proxy = module.getFunction(kOnceProxy);
  if (proxy == nullptr) return;
  llvm::Function* target = nullptr;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      const auto* variable = llvm::dyn_cast<llvm::IntrinsicInst>(store->getPointerOperand());
      auto* stored = llvm::dyn_cast<llvm::Function>(store->getValueOperand());
      if (stored && variable && variable->getArgOperand(0)->getName() == kOnceFunction) {
        target = stored;
      }
    }
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && target != nullptr && call->getCalledOperand() == proxy) {
      call->setCalledOperand(target);
    }
  }
}

}  // namespace racehive::frontend
