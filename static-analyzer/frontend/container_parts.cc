#include "static-analyzer/frontend/container_parts.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace racehive::frontend {
namespace {

// Clang numbers the instances of a template: "struct.std::_List_node.12".
bool IsRecord(const llvm::Type& type, llvm::StringRef name) {
  const auto* record = llvm::dyn_cast<llvm::StructType>(&type);
  return record != nullptr && record->hasName() &&
         record->getName().split('.').second.split('.').first == name;
}

}  // namespace

void MarkBuckets(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (element != nullptr && element->getSourceElementType()->isPointerTy() &&
        !element->hasAllConstantIndices()) {
      Markers::SetBucket(*element);
    }
  }
}

void MarkNodes(llvm::Function& function, Markers& markers) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (step == nullptr || step->getNumIndices() != 2 || !step->hasAllConstantIndices()) continue;
    const llvm::Type& record = *step->getSourceElementType();
    llvm::IRBuilder<> builder(step);
    if ((IsRecord(record, "std::_Rb_tree_header") && step->hasAllZeroIndices()) ||
        IsRecord(*step->getResultElementType(), "std::__detail::_List_node_header")) {
      builder.SetInsertPoint(step->getNextNode());
      llvm::CallInst* end = markers.Insert(
          builder, {.op = summary::SHIFT, .flags = summary::TO_SENTINEL}, step, step->getType());
      step->replaceUsesWithIf(end, [&](llvm::Use& use) { return use.getUser() != end; });
    } else if (IsRecord(record, "std::_Rb_tree_node") || IsRecord(record, "std::_List_node")) {
      step->setOperand(0,
                       markers.Insert(builder, {.op = summary::SHIFT, .flags = summary::TO_ELEMENT},
                                      step->getPointerOperand(), step->getType()));
    }
  }
}

}  // namespace racehive::frontend
