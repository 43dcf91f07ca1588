#include "static-analyzer/operations.h"

#include "base/fingerprint.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace racehive {
namespace {

using Accesses = llvm::SmallVector<Access, 1>;

// Whether only this function's own loads, stores and copies can reach the memory at `pointer`.
bool StaysInFunction(const llvm::Value& pointer) {
  return llvm::all_of(pointer.uses(), [](const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return StaysInFunction(*user);
    if (llvm::isa<llvm::StoreInst>(user)) {
      return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
    }
    if (llvm::isa<llvm::LoadInst, llvm::MemIntrinsic, llvm::LifetimeIntrinsic, llvm::VAStartInst,
                  llvm::VAEndInst>(user)) {
      return true;
    }
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    return call != nullptr && call->isArgOperand(&use) &&
           call->isByValArgument(call->getArgOperandNo(&use));
  });
}

bool StoresVtablePointer(const llvm::StoreInst& store) {
  const llvm::MDNode* alias_tag = store.getMetadata(llvm::LLVMContext::MD_tbaa);
  if (alias_tag != nullptr && alias_tag->isTBAAVtableAccess()) return true;
  const llvm::Value* table = store.getValueOperand()->stripInBoundsConstantOffsets();
  return llvm::isa<llvm::GlobalVariable>(table) && table->getName().starts_with("_ZTV");
}

// Null when the call has no such operand.
llvm::Value* ValueOf(const llvm::CallBase& call, Operand operand) {
  if (operand.index == Operand::kResult) return const_cast<llvm::CallBase*>(&call);
  const bool exists = operand.index >= 0 && static_cast<unsigned>(operand.index) < call.arg_size();
  return exists ? call.getArgOperand(operand.index) : nullptr;
}

llvm::Value* Number(const llvm::CallBase& call, uint64_t value) {
  return llvm::ConstantInt::get(llvm::Type::getInt64Ty(call.getContext()), value);
}

// Follows a chain of `<<` back to std::cout or one of its kin.
bool IsStandardStream(const llvm::Value* stream) {
  while (const auto* call = llvm::dyn_cast<llvm::CallBase>(stream)) {
    const llvm::StringRef name = call->getCalledOperand()->getName();
    if (call->arg_empty() || !(name.starts_with("_ZStls") || name.starts_with("_ZNSols"))) break;
    stream = call->getArgOperand(0);
  }
  return llvm::isa<llvm::GlobalVariable>(stream) && stream->getName().starts_with("_ZSt");
}

void AddEffect(llvm::CallBase& call, const MemoryEffect& effect, Accesses& accesses) {
  if (effect.extent == Extent::kStream && IsStandardStream(ValueOf(call, effect.address))) return;
  const bool hidden = effect.address.index == Operand::kNone;
  accesses.push_back({.mode = effect.mode,
                      .address = hidden ? call.getCalledOperand() : ValueOf(call, effect.address),
                      .extent = effect.extent,
                      .bytes = effect.bytes,
                      .length = ValueOf(call, effect.length),
                      .with = ValueOf(call, effect.with),
                      .if_zero = effect.if_zero,
                      .after_call = effect.after_call});
  if (effect.limit != 0) accesses.back().length = Number(call, effect.limit);
  if (effect.with_number != 0) accesses.back().with = Number(call, effect.with_number);
}

// Adds a write of the first byte of each argument that a scanf has got to.
void AddScannedValues(llvm::CallBase& call, int format_position, Accesses& accesses) {
  if (!call.getType()->isIntegerTy()) return;
  // A format that may name its arguments by position has certainly got to one only with all.
  llvm::StringRef format;
  const bool in_order = llvm::getConstantStringInfo(call.getArgOperand(format_position), format) &&
                        !format.contains('$');
  const auto arguments = llvm::drop_begin(call.args(), format_position + 1);
  for (const auto [position, argument] : llvm::enumerate(arguments)) {
    const uint64_t before = in_order ? position : llvm::size(arguments) - 1;
    if (!argument->getType()->isPointerTy()) return;
    accesses.push_back({.mode = AccessMode::kWrite,
                        .address = argument,
                        .extent = Extent::kResult,
                        .bytes = -before,
                        .length = Number(call, 1),
                        .after_call = true});
  }
}

// Adds a read for each plain `%s` of a constant printf format.
void AddFormattedStrings(llvm::CallBase& call, int format_position, Accesses& accesses) {
  llvm::StringRef format;
  if (!llvm::getConstantStringInfo(call.getArgOperand(format_position), format)) return;
  if (format.contains('$')) return;
  for (unsigned next = format_position + 1; format.contains('%');) {
    format = format.split('%').second;
    const llvm::StringRef modifiers =
        format.substr(0, format.find_first_not_of("-+ #'0123456789.*hlLqjzt"));
    const llvm::StringRef conversion = format.substr(modifiers.size(), 1);
    format = format.substr(modifiers.size() + 1);
    next += modifiers.count('*');
    if (conversion == "%" || conversion == "m") continue;
    if (next >= call.arg_size()) return;
    llvm::Value* argument = call.getArgOperand(next++);
    if (conversion == "s" && modifiers.find_first_of(".l") == llvm::StringRef::npos &&
        argument->getType()->isPointerTy()) {
      accesses.push_back({.address = argument, .extent = Extent::kString});
    }
  }
}

class Enumerator {
 public:
  Enumerator(const llvm::Function& function, const LibraryModel& model)
      : layout_(function.getDataLayout()), model_(model) {}

  Accesses AccessesOf(llvm::Instruction& instruction) {
    Accesses accesses;
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      AddTyped(load->isAtomic() ? AccessMode::kAtomicRead : AccessMode::kRead,
               load->getPointerOperand(), load->getType(), accesses);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      const AccessMode plain =
          StoresVtablePointer(*store) ? AccessMode::kVtableWrite : AccessMode::kWrite;
      AddTyped(store->isAtomic() ? AccessMode::kAtomicWrite : plain, store->getPointerOperand(),
               store->getValueOperand()->getType(), accesses);
    } else if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      AddTyped(AccessMode::kAtomicWrite, update->getPointerOperand(), update->getType(), accesses);
    } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      AddTyped(AccessMode::kCompareExchange, exchange->getPointerOperand(),
               exchange->getNewValOperand()->getType(), accesses);
    } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      AddRange(AccessMode::kWrite, fill->getRawDest(), fill->getLength(), accesses);
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(fill)) {
        AddRange(AccessMode::kRead, copy->getRawSource(), copy->getLength(), accesses);
      }
    } else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      AddCall(*call, accesses);
    }
    llvm::erase_if(accesses, [&](const Access& access) {
      return !IsScattered(access.extent) && !CanRace(*access.address);
    });
    return accesses;
  }

 private:
  void AddTyped(AccessMode mode, llvm::Value* address, llvm::Type* type, Accesses& accesses) {
    const uint64_t bytes = layout_.getTypeStoreSize(type).getKnownMinValue();
    if (bytes != 0) accesses.push_back({.mode = mode, .address = address, .bytes = bytes});
  }

  static void AddRange(AccessMode mode, llvm::Value* address, llvm::Value* length,
                       Accesses& accesses) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(length);
    if (constant == nullptr) {
      accesses.push_back(
          {.mode = mode, .address = address, .extent = Extent::kValue, .length = length});
    } else if (!constant->isZero()) {
      accesses.push_back({.mode = mode, .address = address, .bytes = constant->getZExtValue()});
    }
  }

  void AddCall(llvm::CallBase& call, Accesses& accesses) {
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      if (!call.isByValArgument(i)) continue;
      AddTyped(AccessMode::kRead, call.getArgOperand(i), call.getParamByValType(i), accesses);
    }
    const llvm::Function* callee = DirectCallee(call);
    if (callee == nullptr || callee->isIntrinsic()) return;
    if (const FunctionModel* known = ModelOfCall(call, model_)) {
      for (const MemoryEffect& effect : known->memory) AddEffect(call, effect, accesses);
      if (known->format.index >= 0) AddFormattedStrings(call, known->format.index, accesses);
      if (known->scan_format.index >= 0) AddScannedValues(call, known->scan_format.index, accesses);
    }
    if (call.getFunctionType() != callee->getFunctionType()) return;
    for (const MemoryEffect& effect : model_.FindApi(*callee).memory) {
      AddEffect(call, effect, accesses);
    }
  }

  bool CanRace(const llvm::Value& address) {
    if (address.getType()->getPointerAddressSpace() != 0) return false;
    const llvm::Value* base = &address;
    while (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(base)) {
      base = element->getPointerOperand();
    }
    if (llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(base)) return false;
    if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base)) {
      return !global->isConstant();
    }
    const auto* argument = llvm::dyn_cast<llvm::Argument>(base);
    if (!llvm::isa<llvm::AllocaInst>(base) && !(argument && argument->hasByValAttr())) return true;
    const auto [known, is_new] = private_locals_.try_emplace(base);
    if (is_new) known->second = StaysInFunction(*base);
    return !known->second;
  }

  const llvm::DataLayout& layout_;
  const LibraryModel& model_;
  llvm::DenseMap<const llvm::Value*, bool> private_locals_;
};

bool IsOperation(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::IntrinsicInst>(instruction)) {
    return llvm::isa<llvm::MemIntrinsic>(instruction);
  }
  return llvm::isa<llvm::CallBase>(instruction) || instruction.isAtomic();
}

// Names the place that a pointer is computed from, alike in every unit that holds the function.
uint64_t ShapeOfPointer(const llvm::Value& pointer, const llvm::DataLayout& layout) {
  llvm::APInt offset(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
  const llvm::Value* base = pointer.stripAndAccumulateConstantOffsets(layout, offset, true);
  const auto* global = llvm::dyn_cast<llvm::GlobalValue>(base);
  const bool named = global != nullptr && !global->hasPrivateLinkage();
  return Combine(offset.getZExtValue(), named ? Fingerprint(global->getName()) : 0);
}

uint64_t ShapeOf(const Operation& operation, const llvm::DataLayout& layout) {
  uint64_t shape = operation.instruction->getOpcode();
  // Whether a call may throw depends on what else the unit has defined.
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(operation.instruction)) {
    shape = ShapeOfPointer(*call->getCalledOperand(), layout);
    for (const llvm::Value* argument : call->args()) {
      if (!argument->getType()->isPointerTy()) continue;
      shape = Combine(shape, ShapeOfPointer(*argument, layout));
    }
  }
  for (const Access& access : operation.accesses) {
    shape = Combine(shape, Combine(static_cast<uint64_t>(access.mode), access.bytes));
    shape = Combine(shape, ShapeOfPointer(*access.address, layout));
  }
  return shape;
}

}  // namespace

llvm::Function* DirectCallee(const llvm::CallBase& call) {
  return llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

const FunctionModel* ModelOfCall(const llvm::CallBase& call, const LibraryModel& model) {
  const llvm::Function* callee = DirectCallee(call);
  const FunctionModel* known = callee == nullptr ? nullptr : model.Find(*callee);
  if (known == nullptr) return nullptr;
  const auto is = [&](Operand operand, bool (llvm::Type::*kind)() const) {
    const llvm::Value* value = ValueOf(call, operand);
    return operand.index == Operand::kNone || (value != nullptr && (value->getType()->*kind)());
  };
  const auto is_pointer = [&](Operand operand) { return is(operand, &llvm::Type::isPointerTy); };
  const auto is_number = [&](Operand operand) { return is(operand, &llvm::Type::isIntegerTy); };
  const auto is_word = [&](Operand operand) {
    return is_pointer(operand) || (!operand.indirect && is_number(operand));
  };
  const bool returns_number = call.getType()->isIntegerTy();
  const auto sync_fits = [&](const SyncEffect& sync) {
    return is_word(sync.object) && is_number(sync.size) && is_number(sync.count) &&
           (sync.success == Success::kAlways || call.getType()->isIntOrPtrTy());
  };
  const auto memory_fits = [&](const MemoryEffect& memory) {
    const bool needs_result = memory.extent == Extent::kResult || memory.if_zero ||
                              (IsScattered(memory.extent) && memory.after_call);
    return is_pointer(memory.address) && is_number(memory.length) &&
           (memory.extent == Extent::kCompared ? is_pointer(memory.with)
                                               : is_number(memory.with)) &&
           (!needs_result || returns_number);
  };
  const auto flow_fits = [&](const FlowEffect& flow) {
    return is_word(flow.first) && is_word(flow.second);
  };
  const bool fits = llvm::all_of(known->sync, sync_fits) && is_pointer(known->format) &&
                    is_pointer(known->scan_format) && llvm::all_of(known->memory, memory_fits) &&
                    llvm::all_of(known->flow, flow_fits);
  return fits ? known : nullptr;
}

uint64_t UnitId(const llvm::Module& module, llvm::StringRef root) {
  llvm::SmallString<256> path(module.getSourceFileName());
  // A file that is gone keeps its spelling.
  llvm::SmallString<256> resolved;
  if (!llvm::sys::fs::real_path(path, resolved)) path = resolved;
  llvm::sys::path::remove_dots(path, true);
  llvm::StringRef relative = path;
  if (!root.empty() && relative.consume_front(root.rtrim('/')) && relative.consume_front("/")) {
    return Fingerprint(relative);
  }
  return Fingerprint(path.str());
}

uint64_t FunctionId(const llvm::Function& function, uint64_t unit) {
  const uint64_t name = Fingerprint(function.getName());
  // libstdc++'s inline functions call these static ones, and the linker keeps any unit's.
  const bool same_everywhere =
      function.getName().starts_with("_ZL") && function.getName().contains("__gthread_");
  return function.hasLocalLinkage() && !same_everywhere ? Combine(unit, name) : name;
}

FunctionOperations EnumerateOperations(llvm::Function& function, uint64_t unit,
                                       const LibraryModel& model) {
  const bool hidden = model.FindApi(function).hides_body ||
                      (function.hasAvailableExternallyLinkage() && model.Find(function) != nullptr);
  Enumerator enumerator(function, model);
  FunctionOperations result{.version = FunctionId(function, unit)};
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    Operation operation{.instruction = &instruction};
    if (!hidden) operation.accesses = enumerator.AccessesOf(instruction);
    if (operation.accesses.empty() && !IsOperation(instruction)) continue;
    result.version = Combine(result.version, ShapeOf(operation, function.getDataLayout()));
    result.operations.push_back(std::move(operation));
  }
  result.version = Combine(result.version, result.operations.size());
  for (auto [ordinal, operation] : llvm::enumerate(result.operations)) {
    operation.id = Combine(result.version, ordinal);
    for (auto [position, access] : llvm::enumerate(operation.accesses)) {
      access.site = Combine(operation.id, position);
    }
  }
  return result;
}

}  // namespace racehive
