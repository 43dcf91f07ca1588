#include "static-analyzer/frontend/site_marking.h"

#include <sys/socket.h>

#include <cstddef>

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "static-analyzer/frontend/container_parts.h"
#include "static-analyzer/frontend/labels.h"
#include "static-analyzer/frontend/repeated_accesses.h"
#include "static-analyzer/function_name.h"
#include "static-analyzer/operations.h"

namespace racehive::frontend {
namespace {

AccessKind KindOf(AccessMode mode) {
  switch (mode) {
    case AccessMode::kRead:
      return READ;
    case AccessMode::kWrite:
    case AccessMode::kVtableWrite:
      return WRITE;
    case AccessMode::kAtomicRead:
      return ATOMIC_READ;
    case AccessMode::kAtomicWrite:
    case AccessMode::kCompareExchange:
      return ATOMIC_WRITE;
    case AccessMode::kFree:
      return FREE;
  }
}

// Zero for any number of bytes.
uint64_t MostBytes(const Access& access) {
  if (access.extent == Extent::kConstant || access.extent == Extent::kStream) return access.bytes;
  const auto* limit = llvm::dyn_cast_or_null<llvm::ConstantInt>(access.length);
  return limit != nullptr && access.with == nullptr ? limit->getZExtValue() : 0;
}

// Whether a pointer that passes through it may arrive before what it points to.
bool IsRelaxed(const llvm::Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->isAtomic() && !llvm::isAcquireOrStronger(load->getOrdering());
  }
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return store->isAtomic() && !llvm::isReleaseOrStronger(store->getOrdering());
  }
  const auto one_way = [](llvm::AtomicOrdering order) {
    return !llvm::isAcquireOrStronger(order) || !llvm::isReleaseOrStronger(order);
  };
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return one_way(update->getOrdering());
  }
  const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
  return exchange != nullptr && (one_way(exchange->getSuccessOrdering()) ||
                                 !llvm::isAcquireOrStronger(exchange->getFailureOrdering()));
}

bool ReadsVtablePointer(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst>(instruction) && instruction.getName().starts_with("vtable");
}

Marker DescribeSite(const Access& access, const llvm::Instruction& instruction,
                    SourceFacts& facts) {
  Label label = LabelOf(*access.address, instruction.getDataLayout(), facts);
  if (access.mode == AccessMode::kVtableWrite || ReadsVtablePointer(instruction)) {
    label = {.text = "vtable pointer"};
  }
  if (IsScattered(access.extent)) label = {.text = "*iovec::iov_base", .indirect = true};
  Marker marker{.op = summary::ACCESS,
                .id = access.site,
                .size = MostBytes(access),
                .kind = KindOf(access.mode),
                .label = std::move(label.text)};
  const auto set = [&](summary::Flag flag, bool holds) { marker.flags |= holds ? flag : 0; };
  set(summary::INDIRECT_LABEL, label.indirect);
  set(summary::RELAXED, IsRelaxed(instruction));
  set(summary::VOLATILE, instruction.isVolatile());
  set(summary::ON_STACK,
      !IsScattered(access.extent) &&
          llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(access.address)));
  set(summary::LIFETIME, access.mode == AccessMode::kFree);
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    const llvm::Type& type = *llvm::getLoadStoreType(&instruction);
    set(summary::POINTER_VALUE, type.isPointerTy());
    set(summary::FLOAT_VALUE, type.isFloatingPointTy());
  } else if (llvm::isa<llvm::MemIntrinsic>(instruction)) {
    marker.call = llvm::isa<llvm::MemSetInst>(instruction) ? "memset" : "memcpy";
  } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    if (const llvm::Function* callee = DirectCallee(*call)) {
      const FunctionName name = ParseFunctionName(callee->getName());
      marker.call = name.Qualified();
      set(summary::FREES_HEAP,
          access.extent == Extent::kHeapBlock || name.base.starts_with("operator delete"));
      set(summary::OPAQUE_OBJECT,
          access.mode == AccessMode::kAtomicWrite && !llvm::StringRef(name.base).contains("spin"));
      set(summary::LIFETIME, marker.kind == WRITE && (name.is_constructor || name.is_destructor));
      set(summary::LIFETIME, access.address == call && call->returnDoesNotAlias());
    }
  }
  return marker;
}

// A pointer to any of the buffers that the access describes.
llvm::Value* AnyBuffer(const Access& access, llvm::IRBuilder<>& builder, Markers& markers) {
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Value* vector = access.address;
  if (access.extent == Extent::kMessage) {
    vector = builder.CreateLoad(pointer, builder.CreateConstGEP1_64(builder.getInt8Ty(), vector,
                                                                    offsetof(msghdr, msg_iov)));
  }
  llvm::Value* index = markers.Insert(builder, {.op = summary::COPY}, {}, builder.getInt64Ty());
  llvm::Type* element = llvm::StructType::get(pointer, builder.getInt64Ty());
  return builder.CreateLoad(pointer, builder.CreateGEP(element, vector, index));
}

// The object that an operation synchronises on, if it is known without running it.
llvm::Value* SyncObject(llvm::Instruction& instruction, const LibraryModel& model,
                        llvm::IRBuilder<>& builder) {
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return update->getPointerOperand();
  }
  if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return exchange->getPointerOperand();
  }
  if (instruction.isAtomic()) return llvm::getLoadStorePointerOperand(&instruction);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const FunctionModel* known = call != nullptr ? ModelOfCall(*call, model) : nullptr;
  if (known == nullptr || known->sync.empty()) return nullptr;
  const SyncEffect& effect = known->sync.front();
  const bool one_object = llvm::all_of(known->sync, [&](const SyncEffect& other) {
    return other.object.index == effect.object.index;
  });
  const bool has_object = effect.role <= SyncRole::kAcquire || effect.role == SyncRole::kOnce;
  if (!one_object || !has_object || effect.object.index < 0) return nullptr;
  llvm::Value* operand = call->getArgOperand(effect.object.index);
  if (effect.object.indirect) return builder.CreateLoad(builder.getPtrTy(), operand);
  return operand->getType()->isPointerTy() ? operand : nullptr;
}

}  // namespace

llvm::BasicBlock::iterator InsertionPointAfter(llvm::Instruction& instruction) {
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&instruction);
  if (invoke == nullptr) return std::next(instruction.getIterator());
  llvm::BasicBlock* next = invoke->getNormalDest();
  if (next->getSinglePredecessor() == nullptr) next = llvm::SplitEdge(invoke->getParent(), next);
  return next->getFirstInsertionPt();
}

summary::FunctionVersion MarkSites(llvm::Function& function, uint64_t unit,
                                   const LibraryModel& model, SourceFacts& facts,
                                   Markers& markers) {
  const FunctionOperations found = EnumerateOperations(function, unit, model);
  const llvm::DenseSet<uint64_t> repeated = FindRepeatedSites(function, found);
  const bool unsanitized = facts.IsUnsanitized(function);
  summary::FunctionVersion version;
  version.set_version(found.version);
  version.set_function(FunctionId(function, unit));
  version.set_strong(function.hasExternalLinkage());
  if (ParseFunctionName(function.getName()).scope == "std::_Hashtable") MarkBuckets(function);
  llvm::IRBuilder<> builder(function.getContext());
  for (const Operation& operation : found.operations) {
    llvm::Instruction& instruction = *operation.instruction;
    const auto insert_at = [&](llvm::BasicBlock::iterator point) {
      builder.SetInsertPoint(point);
      builder.SetCurrentDebugLocation(instruction.getDebugLoc());
    };
    insert_at(instruction.getIterator());
    if (llvm::Value* object = SyncObject(instruction, model, builder)) {
      markers.Insert(builder, {.op = summary::SYNC, .id = operation.id}, object);
    }
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && call->isIndirectCall()) Markers::SetOperation(*call, operation.id);
    for (const Access& access : operation.accesses) {
      Marker marker = DescribeSite(access, instruction, facts);
      if (unsanitized) marker.flags |= summary::UNSANITIZED;
      if ((marker.flags & summary::ON_STACK) == 0) version.set_accesses(version.accesses() + 1);
      if (repeated.contains(access.site)) continue;
      insert_at(access.after_call ? InsertionPointAfter(instruction) : instruction.getIterator());
      llvm::Value* address = access.address;
      if (const auto* owner = llvm::dyn_cast<llvm::Function>(address)) {
        address = &markers.StaticMemoryOf(owner->getName());
      } else if (IsScattered(access.extent)) {
        address = AnyBuffer(access, builder, markers);
      }
      markers.Insert(builder, std::move(marker), address);
    }
  }
  if (facts.IsLibrary(function)) MarkNodes(function, markers);
  return version;
}

}  // namespace racehive::frontend
