#include "static-analyzer/instrument/plugin/mark_sites.h"

#include <string>
#include <vector>

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/raw_ostream.h"
#include "static-analyzer/instrument/plugin/confinement.h"
#include "static-analyzer/instrument/plugin/linkage.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/model_hooks.h"
#include "static-analyzer/instrument/plugin/spin_loops.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {
namespace {

abi::Mode ModeOf(AccessMode mode) {
  switch (mode) {
    case AccessMode::kRead:
      return abi::Mode::kRead;
    case AccessMode::kWrite:
    case AccessMode::kVtableWrite:
      return abi::Mode::kWrite;
    case AccessMode::kAtomicRead:
    case AccessMode::kCompareExchange:
      return abi::Mode::kAtomicRead;
    case AccessMode::kAtomicWrite:
      return abi::Mode::kAtomicWrite;
    case AccessMode::kFree:
      return abi::Mode::kFree;
  }
  llvm_unreachable("not an access mode");
}

abi::Extent ExtentOf(const Access& access, const llvm::Instruction& instruction) {
  if (access.mode == AccessMode::kVtableWrite) return abi::Extent::kVtable;
  switch (access.extent) {
    case Extent::kString:
      return abi::Extent::kString;
    case Extent::kStream:
      return abi::Extent::kStream;
    case Extent::kCompared:
      return abi::Extent::kCompared;
    case Extent::kSearched:
      return abi::Extent::kSearched;
    case Extent::kSearchedString:
      return abi::Extent::kSearchedString;
    case Extent::kNumber:
      return abi::Extent::kNumber;
    case Extent::kIoVector:
      return abi::Extent::kIoVector;
    case Extent::kMessage:
      return abi::Extent::kMessage;
    case Extent::kHeapBlock:
      return IsOperatorDelete(llvm::cast<llvm::CallBase>(instruction)) ? abi::Extent::kNewBlock
                                                                       : abi::Extent::kMallocBlock;
    default:
      return abi::Extent::kBytes;
  }
}

llvm::Value* EmitAddress(llvm::IRBuilderBase& builder, const Access& access) {
  if (access.extent != Extent::kTerminator) return access.address;
  const llvm::FunctionCallee strlen = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "strlen", builder.getInt64Ty(), builder.getPtrTy());
  llvm::CallInst* length = builder.CreateCall(strlen, access.address);
  // Then the call goes wherever its marker does.
  length->setOnlyReadsMemory();
  length->setDoesNotThrow();
  length->addFnAttr(llvm::Attribute::WillReturn);
  return builder.CreatePtrAdd(access.address, length);
}

llvm::Value* EmitScan(llvm::IRBuilderBase& builder, llvm::Value* with, llvm::Value* length) {
  constexpr int kShift = abi::kScanOperandBits;
  llvm::Type* word = builder.getInt64Ty();
  llvm::Value* operand = with->getType()->isPointerTy()
                             ? builder.CreatePtrToInt(with, word)
                             : builder.CreateAnd(builder.CreateZExtOrTrunc(with, word), UINT8_MAX);
  llvm::Value* limit = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, length,
                                                     builder.getInt64(UINT64_MAX >> kShift));
  // A program can ask for addresses that do not fit.
  return builder.CreateSelect(builder.CreateIsNull(builder.CreateLShr(operand, kShift)),
                              builder.CreateOr(builder.CreateShl(limit, kShift), operand),
                              builder.getInt64(0));
}

llvm::Value* EmitScatter(llvm::IRBuilderBase& builder, const Access& access,
                         llvm::Instruction& call) {
  constexpr int kShift = abi::kScanOperandBits;
  llvm::Type* word = builder.getInt64Ty();
  llvm::Value* bytes = builder.getInt64((uint64_t{1} << kShift) - 1);
  if (access.after_call) {
    bytes = builder.CreateBinaryIntrinsic(
        llvm::Intrinsic::smax, builder.CreateSExtOrTrunc(&call, word), builder.getInt64(0));
  }
  if (access.with == nullptr) return bytes;
  // Any count this large is refused by the kernel, and so by the runtime.
  llvm::Value* count = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin,
                                                     builder.CreateZExtOrTrunc(access.with, word),
                                                     builder.getInt64(INT64_MAX >> kShift));
  return builder.CreateOr(builder.CreateShl(count, kShift), bytes);
}

// The `size` argument of the access's probe.
llvm::Value* EmitSize(llvm::IRBuilderBase& builder, const Access& access,
                      llvm::Instruction& instruction) {
  llvm::Type* word = builder.getInt64Ty();
  if (access.mode == AccessMode::kVtableWrite) {
    return builder.CreatePtrToInt(llvm::cast<llvm::StoreInst>(instruction).getValueOperand(), word);
  }
  llvm::Value* length = access.length != nullptr ? builder.CreateZExtOrTrunc(access.length, word)
                                                 : builder.getInt64(abi::kNoLimit);
  const auto in_bytes = [&](llvm::Value* count) {
    if (access.with == nullptr) return count;
    return builder.CreateMul(count, builder.CreateZExtOrTrunc(access.with, word));
  };
  switch (access.extent) {
    case Extent::kCompared:
    case Extent::kSearched:
    case Extent::kSearchedString:
    case Extent::kNumber:
      return EmitScan(builder, access.with, length);
    case Extent::kIoVector:
    case Extent::kMessage:
      return EmitScatter(builder, access, instruction);
    case Extent::kConstant:
      return builder.getInt64(access.bytes);
    case Extent::kTerminator:
    case Extent::kStream:
      return builder.getInt64(1);
    case Extent::kValue:
      return in_bytes(length);
    case Extent::kString:
      return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, length,
                                           builder.getInt64(abi::kNoLimit));
    case Extent::kHeapBlock:
      return builder.getInt64(0);
    case Extent::kResult: {
      if (!instruction.getType()->isIntegerTy()) return builder.getInt64(0);
      llvm::Value* count = builder.CreateAdd(builder.CreateSExtOrTrunc(&instruction, word),
                                             builder.getInt64(access.bytes));
      llvm::Value* size = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, length);
      return builder.CreateSelect(builder.CreateIsNeg(count), builder.getInt64(0), in_bytes(size));
    }
  }
  llvm_unreachable("not an extent");
}

// Null if the operation does not tell.
llvm::Value* EmitExchanged(llvm::IRBuilderBase& builder, llvm::Instruction& instruction) {
  if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) {
    return builder.CreateExtractValue(&instruction, 1);
  }
  return instruction.getType()->isIntegerTy() ? builder.CreateIsNotNull(&instruction) : nullptr;
}

void MarkSite(const Access& access, llvm::Instruction& instruction) {
  llvm::IRBuilder<> builder(&instruction);
  // Addresses relative to a segment register mean nothing to the runtime.
  if (access.address->getType() != builder.getPtrTy()) return;
  SiteKey site{.id = access.site,
               .mode = ModeOf(access.mode),
               .extent = ExtentOf(access, instruction),
               .after_call = access.after_call};
  const bool exchanges = access.mode == AccessMode::kCompareExchange;
  if (!access.after_call) {
    MarkAccess(builder, site, EmitAddress(builder, access), EmitSize(builder, access, instruction));
    if (!exchanges) return;
  }
  if (!CanInsertAfter(instruction)) return;

  site.after_call = true;
  if (exchanges) site.mode = abi::Mode::kAtomicWrite;
  MarkAccess(builder, site,
             AsPointer(builder, access.address == &instruction ? nullptr : access.address),
             builder.getInt64(abi::kCallBegins));
  InsertAfter(builder, instruction);
  llvm::Value* size = EmitSize(builder, access, instruction);
  llvm::Value* none = builder.getInt64(0);
  if (access.if_zero) size = builder.CreateSelect(builder.CreateIsNull(&instruction), size, none);
  if (exchanges) {
    llvm::Value* exchanged = EmitExchanged(builder, instruction);
    size = exchanged != nullptr ? builder.CreateSelect(exchanged, size, none) : none;
  }
  MarkAccess(builder, site, access.address, size);
}

// Assembly that defines a symbol cannot be repeated, and guards invite the compiler to copy code.
// Numeric labels and those made unique with %= do no harm.
void KeepSymbolsUnique(llvm::CallBase& call) {
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  if (assembly != nullptr &&
      llvm::Regex("(^|[;[:space:]])[A-Za-z_.][A-Za-z0-9_.]*:").match(assembly->getAsmString())) {
    call.setCannotDuplicate();
    call.setConvergent();
  }
}

void MarkFunction(llvm::Function& function, const FunctionOperations& code,
                  const Knowledge& knowledge) {
  if (knowledge.Holds(kNoUnknownCaller, code.version)) SetNoUnknownCaller(function);
  for (const Operation& operation : code.operations) {
    if (NameOwnerDeclaration(operation, knowledge)) continue;
    llvm::Instruction& instruction = *operation.instruction;
    if (knowledge.Holds(kPrivateSync, operation.id)) AddTag(instruction, Tag::kPrivateSync);
    if (knowledge.Holds(kKnownTargets, operation.id)) AddTag(instruction, Tag::kKnownTargets);
    for (const Access& access : operation.accesses) {
      if (knowledge.Probes(access.site)) MarkSite(access, instruction);
    }
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) continue;
    KeepSymbolsUnique(*call);
    // A call that may be inlined is gone by the time the other calls get their hooks.
    const llvm::Function* callee = DirectCallee(*call);
    if (callee != nullptr && !callee->isDeclaration()) {
      const FunctionModel* model = ModelOfCall(*call, knowledge.model());
      if (model != nullptr && !model->sync.empty()) HookModelledCall(*call, *model);
    }
  }
  HoistSpinMarkers(function, knowledge);
  if (const FunctionModel* model = knowledge.model().Find(function)) {
    HookThreadEntry(function, *model);
  }
}

// Not a compiler diagnostic, which -Werror would turn into a failed build.
void WarnOfStaleFunctions(const llvm::Module& module, llvm::ArrayRef<llvm::Function*> stale) {
  constexpr size_t kMostNamed = 3;
  llvm::raw_ostream& out = llvm::errs();
  out << "racehive: warning: " << module.getSourceFileName() << ": no probes in ";
  llvm::interleaveComma(stale.take_front(kMostNamed), out, [&](const llvm::Function* function) {
    out << "'" << llvm::demangle(function->getName()) << "'";
  });
  if (stale.size() > kMostNamed) out << " and " << stale.size() - kMostNamed << " more";
  out << ", whose code or flags changed since the analysis; analyse again\n";
}

}  // namespace

void MarkSites(llvm::Module& module, const Knowledge& knowledge) {
  // Enumerate first, so that every function is seen as the analysis saw it.
  std::vector<std::pair<llvm::Function*, FunctionOperations>> functions;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) continue;
    functions.emplace_back(&function,
                           EnumerateOperations(function, knowledge.unit(), knowledge.model()));
  }
  std::vector<llvm::Function*> stale;
  for (const auto& [function, code] : functions) {
    if (knowledge.analysed() && !knowledge.Holds(kAnalysed, code.version) &&
        !function->hasAvailableExternallyLinkage()) {
      stale.push_back(function);
    }
    MarkFunction(*function, code, knowledge);
  }
  if (stale.empty()) return;
  WarnOfStaleFunctions(module, stale);
  RestrictToCollisions(module);
}

}  // namespace racehive::plugin
