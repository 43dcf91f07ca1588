#include "static-analyzer/frontend/tickets.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"
#include "static-analyzer/frontend/value_table.h"

namespace racehive::frontend {
namespace {

namespace match = llvm::PatternMatch;

// A narrower counter soon wraps around.
constexpr unsigned kMinBits = 32;
constexpr int kMaxDistance = 24;
constexpr int kMaxAddressDepth = 6;

bool IsWide(const llvm::Type& type) {
  return type.isIntegerTy() && type.getIntegerBitWidth() >= kMinBits;
}

// The analysis accepts a counter only if such addresses can be nothing else.
bool SpeltAlike(const llvm::Value* a, const llvm::Value* b, int depth = kMaxAddressDepth) {
  if (a == b) return true;
  const auto* first = llvm::dyn_cast<llvm::Instruction>(a);
  const auto* second = llvm::dyn_cast<llvm::Instruction>(b);
  return depth > 0 && llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst>(a) && second != nullptr &&
         first->isSameOperationAs(second) &&
         llvm::equal(first->operand_values(), second->operand_values(),
                     [&](const auto* x, const auto* y) { return SpeltAlike(x, y, depth - 1); });
}

// The first instruction after `load` with any effect, if that is a store to the same address.
const llvm::StoreInst* StoreAfter(const llvm::LoadInst& load, Markers& markers) {
  const llvm::Instruction* next = &load;
  for (int i = 0; i < kMaxDistance && next != nullptr; ++i, next = next->getNextNode()) {
    if (next->isAtomic()) return nullptr;
    const Marker* marker = markers.Find(*next);
    if (llvm::isa<llvm::LoadInst>(next) || !next->mayHaveSideEffects() ||
        (marker != nullptr && marker->op == summary::ACCESS)) {
      continue;
    }
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(next);
    const bool matches = store != nullptr &&
                         store->getValueOperand()->getType() == load.getType() &&
                         SpeltAlike(store->getPointerOperand(), load.getPointerOperand());
    return matches ? store : nullptr;
  }
  return nullptr;
}

bool IsSmallStep(const llvm::Value& step) {
  constexpr uint64_t kMaxStep = 1 << 10;
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(&step);
  return constant != nullptr && !constant->isZero() && constant->getValue().ule(kMaxStep);
}

// Whether the steps from `first` on only select a part of what they start from.
bool SelectsPart(llvm::gep_type_iterator first, const llvm::GEPOperator& element) {
  for (auto step = first; step != llvm::gep_type_end(element); ++step) {
    const llvm::StructType* record = step.getStructTypeOrNull();
    if (record == nullptr || !step.getIndexedType()->isArrayTy()) continue;
    const auto field = llvm::cast<llvm::ConstantInt>(step.getOperand())->getZExtValue();
    if (MayBeFlexible(*record, field)) return false;
  }
  return true;
}

}  // namespace

bool Increments(const llvm::Instruction& instruction, Markers& markers) {
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return update->getOperation() == llvm::AtomicRMWInst::Add && IsWide(*update->getType()) &&
           IsSmallStep(*update->getValOperand());
  }
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  const llvm::Value* old = nullptr;
  const llvm::Value* step = nullptr;
  if (store == nullptr || !match::match(store->getValueOperand(),
                                        match::m_Add(match::m_Value(old), match::m_Value(step)))) {
    return false;
  }
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(old);
  return load != nullptr && IsWide(*load->getType()) && IsSmallStep(*step) &&
         StoreAfter(*load, markers) == store;
}

bool IsTicket(const llvm::Value& value, Markers& markers) {
  const llvm::Instruction* write = llvm::dyn_cast<llvm::AtomicRMWInst>(&value);
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) write = StoreAfter(*load, markers);
  return write != nullptr && Increments(*write, markers);
}

const llvm::Value& WithoutConversions(const llvm::Value& number) {
  const llvm::Value* inner = &number;
  while (llvm::isa<llvm::SExtInst, llvm::ZExtInst, llvm::TruncInst>(inner) &&
         IsWide(*inner->getType())) {
    inner = llvm::cast<llvm::CastInst>(inner)->getOperand(0);
  }
  return *inner;
}

std::optional<Element> EnclosingElement(const llvm::Value& address, uint64_t size,
                                        const llvm::DataLayout& layout) {
  std::optional<Element> found;
  if (size == 0) return found;
  for (const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(&address);
       element != nullptr && element->getNumIndices() != 0;
       element = llvm::dyn_cast<llvm::GetElementPtrInst>(element->getPointerOperand())) {
    const auto& steps = *llvm::cast<llvm::GEPOperator>(element);
    if (layout.getTypeAllocSize(element->getResultElementType()).getKnownMinValue() < size) break;
    auto step = llvm::gep_type_begin(steps);
    const bool stays = match::match(step.getOperand(), match::m_Zero());
    if (stays) ++step;
    if (step == llvm::gep_type_end(steps) || !SelectsPart(step, steps)) break;
    if (!llvm::isa<llvm::Constant>(step.getOperand())) {
      found = {element->getPointerOperand(), step.getOperand(),
               layout.getTypeAllocSize(step.getIndexedType()).getKnownMinValue()};
    }
    if (!stays) break;
    size = layout.getTypeAllocSize(element->getSourceElementType()).getKnownMinValue();
    if (size == 0) break;
  }
  return found;
}

}  // namespace racehive::frontend
