#include "static-analyzer/frontend/unit_summary.h"

#include <dlfcn.h>

#include "base/fingerprint.h"
#include "base/loader_calls.h"
#include "google/protobuf/arena.h"
#include "llvm/IR/Constants.h"
#include "static-analyzer/frontend/body_writer.h"
#include "static-analyzer/frontend/call_lowering.h"
#include "static-analyzer/frontend/labels.h"
#include "static-analyzer/frontend/simplifier.h"
#include "static-analyzer/frontend/site_marking.h"
#include "static-analyzer/operations.h"
#include "static-analyzer/path_from_root.h"

namespace racehive::frontend {
namespace {

constexpr uint64_t kPlainConstant = 1;

// The C and C++ libraries call no function of a program's by name, `main` apart.
bool InSystemLibrary(llvm::StringRef symbol) {
  static void* const libm = dlopen("libm.so.6", RTLD_LAZY);
  static void* const libstdcxx = dlopen("libstdc++.so.6", RTLD_LAZY);
  symbol.consume_front("\01");
  // These lead to other code, which may.
  if (IsLoaderCall(symbol)) return false;
  // A search of either covers libc, which they depend on.
  return llvm::any_of(std::array{libm, libstdcxx}, [&](void* library) {
    return library != nullptr && dlsym(library, symbol.str().c_str()) != nullptr;
  });
}

class UnitWriter {
 public:
  UnitWriter(ParsedUnit& unit, const LibraryModel& model, const std::filesystem::path& root)
      : module_(unit.module),
        facts_(unit.facts),
        model_(model),
        markers_(module_),
        simplifier_(facts_, markers_),
        places_(module_, facts_, root) {
    out_.set_id(UnitId(module_, root.string()));
    out_.set_file(PathFromRoot(module_.getSourceFileName(), root));
    for (const ParsedFile& file : unit.files) {
      summary::FileRead& read = file.is_system ? *out_.add_system_files() : *out_.add_user_files();
      read.set_path(file.path.string());
      read.set_fingerprint(file.fingerprint);
    }
  }

  summary::Unit Write() && {
    for (const llvm::GlobalValue& global : module_.global_values()) {
      if (!global.use_empty()) used_.insert(&global);
    }
    for (llvm::Function& function : module_) {
      if (function.isDeclaration()) continue;
      *out_.add_versions() = MarkSites(function, out_.id(), model_, facts_, markers_);
    }
    PlaceDestructions(module_, facts_);
    LowerLibraryCalls(module_, model_, facts_, markers_);
    WriteFunctionList("llvm.global_ctors", *out_.mutable_constructors());
    WriteFunctionList("llvm.global_dtors", *out_.mutable_destructors());
    for (const llvm::GlobalValue& global : module_.global_values()) {
      if (global.isDeclarationForLinker() || global.hasAppendingLinkage()) continue;
      if (!global.isDiscardableIfUnused()) Need(global);
    }
    while (!owed_.empty()) {
      const llvm::GlobalValue* global = owed_.back();
      owed_.pop_back();
      WriteSymbol(*global);
    }
    return std::move(out_);
  }

 private:
  uint64_t IdOf(const llvm::GlobalValue& global) const {
    if (const auto* function = llvm::dyn_cast<llvm::Function>(&global)) {
      return FunctionId(*function, out_.id());
    }
    const uint64_t name = Fingerprint(global.getName());
    return global.hasLocalLinkage() ? Combine(out_.id(), name) : name;
  }

  uint64_t Need(const llvm::GlobalValue& global) {
    if (needed_.insert(&global).second) owed_.push_back(&global);
    return IdOf(global);
  }

  uint64_t Use(const llvm::GlobalValue& global) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global);
    const bool is_plain = variable != nullptr && variable->isConstant() &&
                          variable->hasInitializer() &&
                          !variable->getInitializer()->needsRelocation();
    // Type information names no code and no variable.
    return is_plain || global.getName().starts_with("_ZTI") ? kPlainConstant : Need(global);
  }

  void WriteFunctionList(llvm::StringRef name, google::protobuf::RepeatedField<uint64_t>& ids) {
    const llvm::GlobalVariable* list = module_.getNamedGlobal(name);
    if (list == nullptr || !list->hasInitializer()) return;
    for (const llvm::Value* entry : list->getInitializer()->operand_values()) {
      const llvm::Value* function = llvm::cast<llvm::User>(entry)->getOperand(1);
      if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(function)) ids.Add(Need(*global));
    }
  }

  void WriteSymbol(const llvm::GlobalValue& global) {
    summary::Symbol& symbol = *out_.add_symbols();
    symbol.set_id(IdOf(global));
    symbol.set_name(DisplayName(global));
    symbol.set_is_function(global.getValueType()->isFunctionTy());
    symbol.set_defined(!global.isDeclaration() && !llvm::isa<llvm::GlobalIFunc>(global));
    symbol.set_exported(symbol.defined() && !global.isDiscardableIfUnused() &&
                        !global.hasWeakODRLinkage());
    symbol.set_used(used_.contains(&global));
    symbol.set_is_static(global.hasLocalLinkage());
    symbol.set_in_system_library(!symbol.defined() && InSystemLibrary(global.getName()));
    if (const auto* alias = llvm::dyn_cast<llvm::GlobalAlias>(&global)) {
      if (const llvm::GlobalObject* target = alias->getAliaseeObject())
        symbol.set_alias_of(Need(*target));
    } else if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global)) {
      WriteVariable(*variable, symbol);
    } else if (symbol.defined()) {
      llvm::Function& function = *module_.getFunction(global.getName());
      simplifier_.Simplify(function);
      google::protobuf::Arena arena;
      summary::Body& body = *google::protobuf::Arena::Create<summary::Body>(&arena);
      WriteBody(
          function, markers_, places_, [&](const llvm::GlobalValue& used) { return Use(used); },
          body);
      symbol.set_body(body.SerializeAsString());
    }
  }

  void WriteVariable(const llvm::GlobalVariable& variable, summary::Symbol& symbol) {
    symbol.set_constant(variable.isConstant());
    symbol.set_per_thread(variable.isThreadLocal());
    if (!variable.hasInitializer()) return;
    if (!variable.getName().starts_with(Markers::kStaticMemoryPrefix)) {
      symbol.set_size(
          SizeOrZero(module_.getDataLayout().getTypeAllocSize(variable.getValueType())));
    }
    WritePointers(*variable.getInitializer(), 0, symbol);
    if (variable.isConstant()) return;
    const VariableLayout layout = facts_.LayoutOf(variable);
    symbol.set_element_size(SizeOrZero(layout.element_size));
    for (const VariableLayout::Field& field : layout.fields) {
      summary::Field& out = *symbol.add_fields();
      out.set_offset(field.offset);
      out.set_path(field.path);
    }
  }

  void WritePointers(const llvm::Constant& value, uint64_t offset, summary::Symbol& symbol) {
    const llvm::DataLayout& layout = module_.getDataLayout();
    if (llvm::isa<llvm::ConstantData, llvm::BlockAddress>(value)) return;
    if (value.getType()->isPointerTy()) {
      llvm::APInt inner(64, 0);
      const llvm::Value* base = value.stripAndAccumulateConstantOffsets(layout, inner, true);
      if (const auto* target = llvm::dyn_cast<llvm::GlobalValue>(base)) {
        summary::InitialPointer& pointer = *symbol.add_pointers();
        pointer.set_offset(offset);
        pointer.set_target(Use(*target));
        pointer.set_target_offset(inner.isNegative() ? 0 : inner.getZExtValue());
        return;
      }
    }
    auto* record = llvm::dyn_cast<llvm::StructType>(value.getType());
    for (unsigned i = 0; i < value.getNumOperands(); ++i) {
      const auto& part = *llvm::cast<llvm::Constant>(value.getOperand(i));
      uint64_t within = 0;
      if (record != nullptr) {
        within = layout.getStructLayout(record)->getElementOffset(i);
      } else if (llvm::isa<llvm::ConstantAggregate>(value)) {
        within = i * layout.getTypeAllocSize(part.getType());
      }
      WritePointers(part, offset + within, symbol);
    }
  }

  llvm::Module& module_;
  SourceFacts& facts_;
  const LibraryModel& model_;
  Markers markers_;
  Simplifier simplifier_;
  PlaceTable places_;
  summary::Unit out_;
  llvm::DenseSet<const llvm::GlobalValue*> used_;
  llvm::DenseSet<const llvm::GlobalValue*> needed_;
  std::vector<const llvm::GlobalValue*> owed_;
};

}  // namespace

summary::Unit SummariseUnit(ParsedUnit& unit, const LibraryModel& model,
                            const std::filesystem::path& root) {
  return UnitWriter(unit, model, root).Write();
}

}  // namespace racehive::frontend
