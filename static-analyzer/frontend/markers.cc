#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {
namespace {

constexpr llvm::StringLiteral kOperationNote = "racehive.operation";
constexpr llvm::StringLiteral kBucketNote = "racehive.bucket";
constexpr llvm::StringLiteral kModelledNote = "racehive.modelled";
constexpr llvm::StringLiteral kNeedsHooksNote = "racehive.needs-hooks";

llvm::Function& Declare(llvm::Module& module, llvm::StringRef name) {
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), false);
  return *llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, module);
}

}  // namespace

Markers::Markers(llvm::Module& module)
    : module_(module),
      marker_(Declare(module, "racehive.marker")),
      thrower_(Declare(module, "racehive.throw")) {}

llvm::CallInst* Markers::Insert(llvm::IRBuilder<>& builder, Marker marker,
                                llvm::ArrayRef<llvm::Value*> operands, llvm::Type* result) {
  llvm::SmallVector<llvm::Value*, 4> arguments = {builder.getInt32(markers_.size())};
  arguments.append(operands.begin(), operands.end());
  markers_.push_back(std::move(marker));
  auto* type = llvm::FunctionType::get(result != nullptr ? result : builder.getVoidTy(), true);
  llvm::CallInst* call = builder.CreateCall(type, &marker_, arguments);
  call->setDoesNotThrow();
  return call;
}

Marker* Markers::Find(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  if (call == nullptr || call->getCalledOperand() != &marker_) return nullptr;
  return &markers_[llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue()];
}

Marker& Markers::Unshare(llvm::CallBase& marker) {
  Marker copy = *Find(marker);
  marker.setArgOperand(0,
                       llvm::ConstantInt::get(marker.getArgOperand(0)->getType(), markers_.size()));
  return markers_.emplace_back(std::move(copy));
}

llvm::GlobalVariable& Markers::StaticMemoryOf(llvm::StringRef function) {
  const std::string name = (kStaticMemoryPrefix + function).str();
  if (llvm::GlobalVariable* known = module_.getNamedGlobal(name)) return *known;
  auto* memory = module_.getOrInsertGlobal(name, llvm::PointerType::get(module_.getContext(), 0));
  memory->setLinkage(llvm::GlobalValue::LinkOnceAnyLinkage);
  // Pointers in it lead to more of the same.
  memory->setInitializer(memory);
  return *memory;
}

void Markers::SetOperation(llvm::CallBase& call, uint64_t operation) {
  llvm::LLVMContext& context = call.getContext();
  auto* id = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), operation);
  call.setMetadata(kOperationNote, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(id)));
}

uint64_t Markers::OperationOf(const llvm::CallBase& call) {
  const llvm::MDNode* note = call.getMetadata(kOperationNote);
  if (note == nullptr) return 0;
  return llvm::mdconst::extract<llvm::ConstantInt>(note->getOperand(0))->getZExtValue();
}

void Markers::SetModelled(llvm::CallBase& call) {
  call.setMetadata(kModelledNote, llvm::MDNode::get(call.getContext(), {}));
}

void Markers::SetNeedsHooks(llvm::Function& stand_in) { stand_in.addFnAttr(kNeedsHooksNote); }

bool Markers::NeedsHooks(const llvm::Function& function) {
  return function.hasFnAttribute(kNeedsHooksNote);
}

void Markers::SetBucket(llvm::Instruction& element) {
  element.setMetadata(kBucketNote, llvm::MDNode::get(element.getContext(), {}));
}

bool Markers::IsBucket(const llvm::Value& element) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&element);
  return instruction != nullptr && instruction->hasMetadataOtherThanDebugLoc() &&
         instruction->hasMetadata(kBucketNote);
}

bool Markers::IsModelled(const llvm::CallBase& call) { return call.hasMetadata(kModelledNote); }

}  // namespace racehive::frontend
