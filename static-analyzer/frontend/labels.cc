#include "static-analyzer/frontend/labels.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"
#include "static-analyzer/frontend/markers.h"
#include "static-analyzer/function_name.h"

namespace racehive::frontend {
namespace {

constexpr int kMaxPointerDepth = 3;
constexpr unsigned kMaxMergedValues = 16;

// The innermost field of the user's that `element` selects.
std::string SelectedField(const llvm::GEPOperator& element, const llvm::DataLayout& layout,
                          SourceFacts& facts) {
  std::string innermost;
  for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step) {
    llvm::StructType* record = step.getStructTypeOrNull();
    const auto* index = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand());
    if (record == nullptr || index == nullptr) continue;
    std::string name = facts.FieldName(
        *record, layout.getStructLayout(record)->getElementOffset(index->getZExtValue()));
    if (!name.empty()) innermost = name + (step.getIndexedType()->isArrayTy() ? "[]" : "");
  }
  return innermost;
}

// The field that every value of a pointer variable was made from, as when it walks an array.
std::string CommonField(const llvm::Value& merge, const llvm::DataLayout& layout,
                        SourceFacts& facts) {
  llvm::SmallSetVector<const llvm::Value*, kMaxMergedValues> values;
  values.insert(&merge);
  std::string common;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i == kMaxMergedValues) return "";
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(values[i])) {
      values.insert_range(phi->operand_values());
    } else if (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(values[i])) {
      std::string field = SelectedField(*element, layout, facts);
      if (field.empty()) {
        values.insert(element->getPointerOperand());
      } else if (common.empty()) {
        common = std::move(field);
      } else if (field != common) {
        return "";
      }
    } else if (!llvm::isa<llvm::ConstantData>(values[i])) {
      return "";
    }
  }
  return common;
}

Label LabelAtDepth(const llvm::Value& address, const llvm::DataLayout& layout, SourceFacts& facts,
                   int depth) {
  const llvm::Value* base = &address;
  bool indexed = false;
  while (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(base)) {
    std::string field = SelectedField(*element, layout, facts);
    if (!field.empty()) return {.text = std::move(field)};
    indexed |= !element->getSourceElementType()->isStructTy() || element->getNumIndices() == 1;
    base = element->getPointerOperand();
  }
  // The analysis names the globals themselves, down to their fields.
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base); global && depth > 0) {
    return {.text = DisplayName(*global) + (global->getValueType()->isArrayTy() ? "[]" : ""),
            .indirect = true};
  }
  if (llvm::isa<llvm::PHINode>(base)) return {.text = CommonField(*base, layout, facts)};
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(base);
  if (load == nullptr || depth == kMaxPointerDepth) return {};
  const std::string pointer =
      LabelAtDepth(*load->getPointerOperand(), layout, facts, depth + 1).text;
  if (pointer.empty()) return {};
  return {.text = indexed ? pointer + "[]" : "*" + pointer, .indirect = true};
}

}  // namespace

Label LabelOf(const llvm::Value& address, const llvm::DataLayout& layout, SourceFacts& facts) {
  return LabelAtDepth(address, layout, facts, 0);
}

std::string DisplayName(const llvm::GlobalValue& global) {
  llvm::StringRef symbol = global.getName();
  symbol.consume_front(Markers::kStandInPrefix);
  if (symbol.consume_front(Markers::kStaticMemoryPrefix)) {
    return "static memory of " + ParseFunctionName(symbol).Qualified();
  }
  if (symbol.starts_with("_Z")) return ParseFunctionName(symbol).Qualified();
  // C names a static local "function.variable", with a number after it if that is taken.
  const auto [outer, rest] = symbol.split('.');
  const llvm::StringRef inner = rest.split('.').first;
  return inner.empty() || llvm::isDigit(inner.front()) ? outer.str() : (outer + "::" + inner).str();
}

}  // namespace racehive::frontend
