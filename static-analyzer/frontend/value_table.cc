#include "static-analyzer/frontend/value_table.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace racehive::frontend {
namespace {

// Smaller integers that are cast to pointers are tokens, and address nothing.
constexpr uint64_t kLowestAddress = 1 << 16;

llvm::Type* InnermostElement(llvm::Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return type;
}

// Whether this is a step of a walk through memory, and not a move to a base class or a container.
bool IsStep(const llvm::GEPOperator& element, int64_t bytes) {
  if (bytes == 1 || bytes == -1) return true;
  if (llvm::isa<llvm::PHINode>(element.getPointerOperand()))
    return llvm::any_of(element.users(), llvm::IsaPred<llvm::PHINode>);
  const auto* source = llvm::dyn_cast<llvm::LoadInst>(element.getPointerOperand());
  return source != nullptr && llvm::any_of(element.users(), [&](const llvm::User* user) {
           const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
           return store != nullptr && store->getValueOperand() == &element;
         });
}

// A pointer to a member function adjusts `this` only after a cast to a class with several bases.
bool AdjustsForMemberPointer(const llvm::GEPOperator& element) {
  return element.getNumIndices() == 1 && element.getOperand(1)->getName().starts_with("memptr.adj");
}

// As in a test of alignment.
bool KeepsOnlyLowBits(const llvm::User& conjunction) {
  const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(conjunction.getOperand(1));
  constexpr uint64_t kLargestAlignment = 128;
  return mask != nullptr && mask->getValue().ult(kLargestAlignment);
}

}  // namespace

bool MayBeFlexible(const llvm::StructType& record, unsigned field) {
  if (record.getElementType(field)->getArrayNumElements() <= 1) return true;
  if (!record.getElementType(field)->getArrayElementType()->isIntegerTy(8)) return false;
  const unsigned after = record.getNumElements() - field - 1;
  if (after != 1) return after == 0;
  const llvm::Type* last = record.elements().back();
  const bool may_be_padding = last->isArrayTy() && last->getArrayElementType()->isIntegerTy(8) &&
                              last->getArrayNumElements() < 8;
  return may_be_padding;
}

ValueTable::ValueTable(const llvm::Function& function, Markers& markers, SymbolUse use_symbol,
                       summary::Body& body)
    : layout_(function.getDataLayout()), markers_(markers), use_symbol_(use_symbol), body_(body) {
  for (const llvm::Argument& parameter : function.args()) numbers_[&parameter] = NewVariable();
  body_.set_parameters(function.arg_size());
  StringIndex("");
}

bool ValueTable::MayHoldPointer(const llvm::Type& type) {
  if (type.isPointerTy()) return true;
  if (type.isIntegerTy()) return type.getIntegerBitWidth() >= 64;
  return llvm::any_of(type.subtypes(),
                      [](const llvm::Type* part) { return MayHoldPointer(*part); });
}

bool ValueTable::IsView(const llvm::Type& type) {
  return type.isStructTy() && type.getStructNumElements() == 2 &&
         llvm::any_of(type.subtypes(), std::mem_fn(&llvm::Type::isPointerTy)) &&
         llvm::any_of(type.subtypes(), llvm::IsaPred<llvm::IntegerType>);
}

bool ValueTable::IsCallThatReturnsView(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  return call != nullptr && IsView(*value.getType()) && !call->isInlineAsm() &&
         !llvm::isa<llvm::IntrinsicInst>(call) && markers_.Find(value) == nullptr;
}

uint32_t ValueTable::PartOf(const llvm::Value& view, bool integer) {
  const unsigned position =
      view.getType()->getStructElementType(0)->isIntegerTy() == integer ? 0 : 1;
  if (IsCallThatReturnsView(view)) {
    uint32_t& part = parts_[{&view, position}];
    if (part == 0) part = NewVariable();
    return part;
  }
  const llvm::Value* inserted = llvm::FindInsertedValue(const_cast<llvm::Value*>(&view), position);
  return VariableOf(inserted != nullptr ? *inserted : view);
}

uint32_t ValueTable::StringIndex(llvm::StringRef text) {
  const auto [entry, is_new] = strings_.try_emplace(text, body_.strings_size());
  if (is_new) body_.add_strings(text.str());
  return entry->second;
}

summary::Statement& ValueTable::Define(summary::Op op, uint32_t result) {
  summary::Statement& statement = *body_.add_definitions();
  statement.set_op(op);
  statement.set_result(result);
  return statement;
}

uint32_t ValueTable::Copy(llvm::ArrayRef<uint32_t> sources) {
  llvm::SmallVector<uint32_t> present(llvm::make_filter_range(sources, std::identity()));
  if (present.size() <= 1) return present.empty() ? 0 : present.front();
  summary::Statement& copy = Define(summary::COPY, NewVariable());
  copy.mutable_arguments()->Add(present.begin(), present.end());
  return copy.result();
}

uint32_t ValueTable::Load(Address address, uint64_t size) {
  if (address.base == 0) return 0;
  summary::Statement& load = Define(summary::LOAD, NewVariable());
  load.set_base(address.base);
  load.set_offset(address.offset);
  load.set_size(SizeOrZero(size));
  return load.result();
}

uint32_t ValueTable::Index(uint32_t base, uint64_t stride, const llvm::Value* index) {
  if (base == 0) return 0;
  while (llvm::isa_and_nonnull<llvm::SExtInst>(index)) {
    index = llvm::cast<llvm::SExtInst>(index)->getOperand(0);
  }
  if (index != nullptr) {
    const auto [known, is_new] = indexes_.try_emplace({base, stride, index}, next_variable_);
    if (!is_new) return known->second;
  }
  summary::Statement& statement = Define(summary::INDEX, NewVariable());
  statement.set_base(base);
  statement.set_stride(SizeOrZero(stride));
  return statement.result();
}

uint32_t ValueTable::Unknown() {
  if (unknown_ == 0) unknown_ = Define(summary::UNKNOWN, NewVariable()).result();
  return unknown_;
}

uint32_t ValueTable::VariableAt(Address address, uint64_t stride, uint64_t size) {
  if (address.base == 0 || (address.offset == 0 && stride == 0)) return address.base;
  const auto [known, is_new] =
      shifts_.try_emplace({address.base, address.offset, stride, size}, next_variable_);
  if (!is_new) return known->second;
  summary::Statement& shift = Define(summary::SHIFT, NewVariable());
  shift.set_base(address.base);
  shift.set_offset(address.offset);
  shift.set_stride(SizeOrZero(stride));
  shift.set_size(SizeOrZero(size));
  return shift.result();
}

ValueTable::Address ValueTable::AddressOfElement(const llvm::GEPOperator& element) {
  const llvm::Value& pointer = *element.getPointerOperand();
  // Old code builds pointers by adding to null.
  if (llvm::isa<llvm::ConstantPointerNull>(pointer)) return {VariableOf(*element.getOperand(1))};
  Address address = AddressOf(pointer);
  if (address.base == 0 || AdjustsForMemberPointer(element)) return address;
  if (Markers::IsBucket(element)) {
    const uint32_t buckets = Index(VariableAt(address), sizeof(void*));
    body_.mutable_definitions()->rbegin()->set_flags(summary::BUCKET);
    return {buckets};
  }
  const auto move = [&](int64_t bytes) {
    if (static_cast<uint64_t>(std::abs(address.offset + bytes)) < kMaxSize) {
      address.offset += static_cast<int32_t>(bytes);
    } else {
      address = {Index(VariableAt(address), 0)};
    }
  };
  const auto enter_array = [&](llvm::Type* array, bool bounded) {
    address = {VariableAt(address, layout_.getTypeAllocSize(InnermostElement(array)),
                          bounded ? layout_.getTypeAllocSize(array).getFixedValue() : 0)};
  };
  const bool in_global = llvm::isa<llvm::Constant>(pointer);
  llvm::Type* source = element.getSourceElementType();
  // Constant folding has dropped the step that selected a global's field.
  if (in_global && source->isArrayTy() && !element.hasAllConstantIndices() &&
      element.getNumIndices() > 1 && source->getArrayNumElements() > 1) {
    enter_array(source, true);
  }
  for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand());
    if (llvm::StructType* record = step.getStructTypeOrNull(); record && constant) {
      const auto field = static_cast<unsigned>(constant->getZExtValue());
      move(static_cast<int64_t>(layout_.getStructLayout(record)->getElementOffset(field)));
      if (step.getIndexedType()->isArrayTy() && !llvm::isa<llvm::Constant>(element)) {
        enter_array(step.getIndexedType(), !MayBeFlexible(*record, field));
      }
      continue;
    }
    const uint64_t stride = layout_.getTypeAllocSize(step.getIndexedType()).getKnownMinValue();
    if (constant == nullptr || constant->getBitWidth() > 64) {
      address = {Index(VariableAt(address), stride, step.getOperand())};
      continue;
    }
    const auto bytes =
        static_cast<int64_t>(static_cast<uint64_t>(constant->getSExtValue()) * stride);
    if (bytes == 0 || in_global || (source->isIntegerTy(8) && !IsStep(element, bytes))) {
      move(bytes);
    } else {
      address = {Index(VariableAt(address), stride == 1 ? std::abs(bytes) : stride, constant)};
    }
  }
  return address;
}

ValueTable::Address ValueTable::AddressOf(const llvm::Value& pointer) {
  const auto* element = llvm::dyn_cast<llvm::GEPOperator>(&pointer);
  if (element == nullptr) return {VariableOf(pointer)};
  if (const auto known = elements_.find(element); known != elements_.end()) return known->second;
  const Address address = AddressOfElement(*element);
  return elements_[element] = address;
}

uint32_t ValueTable::VariableOfConstant(const llvm::Constant& constant) {
  if (const auto known = numbers_.find(&constant); known != numbers_.end()) return known->second;
  uint32_t variable = 0;
  if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(&constant)) {
    variable = NewVariable();
    Define(summary::ADDRESS, variable).set_id(use_symbol_(*global));
  } else if (!llvm::isa<llvm::BlockAddress>(constant)) {
    llvm::SmallVector<uint32_t> parts;
    for (const llvm::Value* part : constant.operand_values()) parts.push_back(VariableOf(*part));
    variable = Copy(parts);
  }
  return numbers_[&constant] = variable;
}

uint32_t ValueTable::VariableOf(const llvm::Value& value) {
  if (!MayHoldPointer(*value.getType())) return 0;
  if (llvm::isa<llvm::GEPOperator>(value)) return VariableAt(AddressOf(value));
  switch (llvm::Operator::getOpcode(&value)) {
    case llvm::Instruction::IntToPtr:
      if (const auto* fixed =
              llvm::dyn_cast<llvm::ConstantInt>(llvm::cast<llvm::User>(value).getOperand(0))) {
        return fixed->getValue().sge(kLowestAddress) ? Unknown() : 0;
      }
      [[fallthrough]];
    case llvm::Instruction::PtrToInt:
    case llvm::Instruction::BitCast:
    case llvm::Instruction::AddrSpaceCast:
    case llvm::Instruction::ZExt:
    case llvm::Instruction::SExt:
    case llvm::Instruction::Trunc:
    case llvm::Instruction::Freeze:
      return VariableOf(*llvm::cast<llvm::User>(value).getOperand(0));
    case llvm::Instruction::Sub:
      // The distance between two pointers is a number.
      if (llvm::isa<llvm::PtrToIntOperator>(llvm::cast<llvm::User>(value).getOperand(1))) return 0;
      break;
    case llvm::Instruction::And:
      if (KeepsOnlyLowBits(llvm::cast<llvm::User>(value))) return 0;
      break;
    case llvm::Instruction::SDiv:
    case llvm::Instruction::SRem:
    case llvm::Instruction::URem:
    case llvm::Instruction::FPToSI:
    case llvm::Instruction::FPToUI:
    case llvm::Instruction::LandingPad:
      return 0;
    default:
      break;
  }
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(&value)) {
    return VariableOfConstant(*constant);
  }
  return llvm::isa<llvm::Instruction, llvm::Argument>(value) ? NumberOf(value) : 0;
}

uint32_t ValueTable::NumberOf(const llvm::Value& value) {
  const auto [number, is_new] = numbers_.try_emplace(&value, next_variable_);
  if (!is_new) return number->second;
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (instruction != nullptr && MayHoldPointer(*value.getType())) owed_.push_back(instruction);
  return NewVariable();
}

void ValueTable::DefineInstruction(const llvm::Instruction& instruction, uint32_t result) {
  const auto operands = [&](auto range) {
    llvm::SmallVector<uint32_t> variables;
    for (const llvm::Value* operand : range) {
      if (const uint32_t variable = VariableOf(*operand)) variables.push_back(variable);
    }
    return variables;
  };
  const auto copy = [&](llvm::ArrayRef<uint32_t> sources) {
    if (!sources.empty())
      Define(summary::COPY, result).mutable_arguments()->Add(sources.begin(), sources.end());
  };
  const auto index = [&](uint32_t base, uint32_t stride) {
    if (base == 0) return;
    summary::Statement& statement = Define(summary::INDEX, result);
    statement.set_base(base);
    statement.set_stride(stride);
  };
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
    const std::optional<llvm::TypeSize> size = local->getAllocationSize(layout_);
    summary::Statement& statement = Define(summary::STACK, result);
    statement.set_size(size ? SizeOrZero(size->getKnownMinValue()) : 0);
    if (!local->isStaticAlloca()) statement.set_flags(summary::REPEATED);
    statement.set_label(StringIndex(local->getName().split('.').first));
  } else if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    const Address address = AddressOf(*instruction.getOperand(0));
    if (address.base == 0) return;
    llvm::Type* type = llvm::isa<llvm::LoadInst>(instruction)
                           ? instruction.getType()
                           : instruction.getOperand(1)->getType();
    summary::Statement& load = Define(summary::LOAD, result);
    load.set_base(address.base);
    load.set_offset(address.offset);
    load.set_size(SizeOrZero(layout_.getTypeStoreSize(type).getKnownMinValue()));
  } else if (const Marker* marker = markers_.Find(instruction)) {
    const auto arguments = llvm::cast<llvm::CallBase>(instruction).args();
    if (marker->op == summary::COPY) copy(operands(arguments));
    if (marker->op == summary::INDEX) index(Copy(operands(arguments)), 1);
    if (marker->op == summary::SHIFT) {
      const Address node =
          AddressOf(*Markers::OperandOf(llvm::cast<llvm::CallBase>(instruction), 0));
      summary::Statement& shift = Define(summary::SHIFT, result);
      shift.set_base(node.base);
      shift.set_offset(node.offset);
      shift.set_flags(marker->flags);
    }
    if (marker->op == summary::UNKNOWN) Define(summary::UNKNOWN, result);
  } else if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    copy(operands(intrinsic->args()));
  } else if (IsCallThatReturnsView(instruction)) {
    copy({PartOf(instruction, false), PartOf(instruction, true)});
  } else if (llvm::isa<llvm::ExtractValueInst>(instruction) &&
             IsView(*instruction.getOperand(0)->getType())) {
    copy(PartOf(*instruction.getOperand(0), instruction.getType()->isIntegerTy()));
  } else if (llvm::isa<llvm::BinaryOperator>(instruction)) {
    index(Copy(operands(instruction.operand_values())), 0);
  } else if (!llvm::isa<llvm::CallBase>(instruction)) {
    copy(operands(instruction.operand_values()));
  }
}

void ValueTable::Finish() {
  while (!owed_.empty()) {
    const llvm::Instruction* instruction = owed_.back();
    owed_.pop_back();
    DefineInstruction(*instruction, numbers_.lookup(instruction));
  }
  body_.set_variables(next_variable_);
}

}  // namespace racehive::frontend
