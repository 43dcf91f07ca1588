#include "static-analyzer/frontend/publication.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace racehive::frontend {
namespace {

using Instructions = llvm::SmallVector<const llvm::Instruction*>;

// Past this many visits to blocks, a function's remaining objects count as published.
constexpr size_t kMaxVisits = 200'000;

struct Uses {
  Instructions touches;
  Instructions publications;
};

void CollectUses(const llvm::Value& pointer, Markers& markers, Uses& uses) {
  for (const llvm::Use& use : pointer.uses()) {
    const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const Marker* marker = markers.Find(*user);
    if (llvm::isa<llvm::GetElementPtrInst>(user) ||
        (marker && (marker->op == summary::INDEX || marker->op == summary::SHIFT))) {
      CollectUses(*user, markers, uses);
    } else if (marker != nullptr) {
      const bool keeps = !llvm::is_contained(
          {summary::ACCESS, summary::SYNC, summary::LOCK, summary::UNLOCK}, marker->op);
      (keeps ? uses.publications : uses.touches).push_back(user);
    } else if (llvm::isa<llvm::StoreInst>(user)) {
      (use.getOperandNo() == 0 ? uses.publications : uses.touches).push_back(user);
    } else if (llvm::isa<llvm::MemIntrinsic>(user)) {
      uses.touches.push_back(user);
    } else if (!llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user)) {
      uses.publications.push_back(user);
    }
  }
}

bool IsHeapBlock(const llvm::Value& value, Markers& markers) {
  const Marker* marker = markers.Find(value);
  return marker != nullptr && marker->op == summary::HEAP;
}

// Adds the touches that no publication leads to, unless by way of a new allocation.
void AddUnpublished(const llvm::Instruction& object, const Uses& uses, size_t& visits,
                    llvm::DenseSet<const llvm::Instruction*>& unpublished) {
  llvm::DenseMap<const llvm::BasicBlock*, const llvm::Instruction*> first_publication;
  llvm::SmallVector<const llvm::BasicBlock*> pending;
  for (const llvm::Instruction* publication : uses.publications) {
    const llvm::Instruction*& first = first_publication[publication->getParent()];
    if (first == nullptr) llvm::append_range(pending, llvm::successors(publication->getParent()));
    if (first == nullptr || publication->comesBefore(first)) first = publication;
  }
  llvm::DenseSet<const llvm::BasicBlock*> published_on_entry;
  while (!pending.empty()) {
    const llvm::BasicBlock* block = pending.pop_back_val();
    if (++visits > kMaxVisits) return;
    if (block == object.getParent() || !published_on_entry.insert(block).second) continue;
    llvm::append_range(pending, llvm::successors(block));
  }
  for (const llvm::Instruction* touch : uses.touches) {
    const llvm::Instruction* first = first_publication.lookup(touch->getParent());
    if (published_on_entry.contains(touch->getParent())) continue;
    if (first == nullptr || touch->comesBefore(first)) unpublished.insert(touch);
  }
}

// Whether the pointer is only compared and returned, once calloc has cleared its block.
bool IsOnlyReturned(const llvm::Value& pointer, Markers& markers, int depth) {
  return llvm::all_of(pointer.users(), [&](const llvm::User* user) {
    if (llvm::isa<llvm::PHINode>(user))
      return depth > 0 && IsOnlyReturned(*user, markers, depth - 1);
    if (const Marker* marker = markers.Find(*user)) return marker->call == "calloc";
    return llvm::isa<llvm::ReturnInst, llvm::ICmpInst>(user);
  });
}

bool IsNewOrNull(const llvm::Value& value, Markers& markers, int depth) {
  if (const auto* merge = llvm::dyn_cast<llvm::PHINode>(&value)) {
    return depth > 0 && llvm::all_of(merge->incoming_values(), [&](const llvm::Value* incoming) {
             return IsNewOrNull(*incoming, markers, depth - 1);
           });
  }
  return llvm::isa<llvm::ConstantPointerNull>(value) ||
         (IsHeapBlock(value, markers) && IsOnlyReturned(value, markers, 3));
}

}  // namespace

llvm::DenseSet<const llvm::Instruction*> FindUnpublished(const llvm::Function& function,
                                                         Markers& markers) {
  llvm::DenseSet<const llvm::Instruction*> unpublished;
  size_t visits = 0;
  for (const llvm::Instruction& object : llvm::instructions(function)) {
    if (!llvm::isa<llvm::AllocaInst>(object) && !IsHeapBlock(object, markers)) continue;
    Uses uses;
    CollectUses(object, markers, uses);
    if (!uses.touches.empty()) AddUnpublished(object, uses, visits, unpublished);
  }
  return unpublished;
}

bool OnlyAllocates(const llvm::Function& function, Markers& markers) {
  if (!function.getReturnType()->isPointerTy()) return false;
  bool allocates = false;
  for (const llvm::BasicBlock& block : function) {
    const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (exit == nullptr) continue;
    const llvm::Value& result = *exit->getReturnValue();
    if (!IsNewOrNull(result, markers, 3)) return false;
    allocates |= !llvm::isa<llvm::ConstantPointerNull>(result);
  }
  return allocates;
}

}  // namespace racehive::frontend
