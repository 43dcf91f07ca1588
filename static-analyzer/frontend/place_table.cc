#include "static-analyzer/frontend/place_table.h"

#include "llvm/IR/InstrTypes.h"
#include "static-analyzer/frontend/labels.h"
#include "static-analyzer/path_from_root.h"

namespace racehive::frontend {

PlaceTable::PlaceTable(const llvm::Module& module, SourceFacts& facts, std::filesystem::path root)
    : root_(std::move(root)) {
  for (const llvm::Function& function : module) {
    const llvm::DISubprogram* subprogram = function.getSubprogram();
    if (subprogram != nullptr) owners_[subprogram] = {&function, facts.IsLibrary(function), ""};
  }
}

PlaceTable::Found PlaceTable::Describe(const llvm::DILocalScope& scope, unsigned line,
                                       unsigned column) const {
  Owner& owner = owners_[scope.getSubprogram()];
  if (owner.name.empty() && owner.function != nullptr) owner.name = DisplayName(*owner.function);
  std::string& file = files_[scope.getFile()];
  if (file.empty()) {
    file = PathFromRoot(
        std::filesystem::path(scope.getDirectory().str()) / scope.getFilename().str(), root_);
  }
  return {file, owner.name, line, column, owner.is_library};
}

PlaceTable::Found PlaceTable::Find(const llvm::Instruction& instruction) const {
  const llvm::DILocation* innermost = instruction.getDebugLoc();
  for (const llvm::DILocation* place = innermost; place; place = place->getInlinedAt()) {
    if (place->getLine() != 0 && !owners_[place->getScope()->getSubprogram()].is_library) {
      return Describe(*place->getScope(), place->getLine(), place->getColumn());
    }
  }
  // Code that the compiler wrote, such as a destructor's store of the vtable pointer.
  const llvm::DISubprogram* own = instruction.getFunction()->getSubprogram();
  if (own != nullptr && !owners_[own].is_library && own->getLine() != 0) {
    return Describe(*own, own->getLine(), 0);
  }
  if (innermost == nullptr) return {};
  Found found = Describe(*innermost->getScope(), innermost->getLine(), innermost->getColumn());
  found.in_library = true;
  return found;
}

void PlaceDestructions(llvm::Module& module, SourceFacts& facts) {
  llvm::Function* registrar = module.getFunction("__cxa_atexit");
  if (registrar == nullptr) return;
  llvm::LLVMContext& context = module.getContext();
  for (llvm::User* user : registrar->users()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call == nullptr || call->arg_size() < 2 || !call->getDebugLoc() ||
        call->getDebugLoc().getLine() != 0)
      continue;
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(call->getArgOperand(1));
    const Declaration declared =
        variable != nullptr ? facts.WhereDeclared(*variable) : Declaration();
    if (declared.line == 0) continue;
    llvm::DISubprogram* owner = call->getFunction()->getSubprogram();
    llvm::DIFile* file =
        llvm::DIFile::get(context, declared.file, owner->getUnit()->getDirectory());
    call->setDebugLoc(llvm::DILocation::get(
        context, declared.line, 0, llvm::DILexicalBlockFile::get(context, owner, file, 0)));
  }
}

}  // namespace racehive::frontend
