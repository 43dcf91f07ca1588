#include "static-analyzer/instrument/plugin/linkage.h"

#include <optional>
#include <set>
#include <string>

#include "agent/runtime/abi.h"
#include "base/fingerprint.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

// Demanglers read what follows a dot as the name of a clone.
constexpr llvm::StringLiteral kSeparateSuffix = ".racehive";

// With the build id, because the facts that another analysis gave a unit may no longer hold.
std::string UnitSymbol(uint64_t unit, const Knowledge& knowledge) {
  return llvm::formatv("__racehive_unit_{0:x-16}", unit ^ knowledge.build_id());
}

// Stands for the unit that defines `main`, of which the analysis may have seen several.
constexpr uint64_t kMainUnit = 1;

// Exported, since a caller may be in another module. Where a version script hides it, that caller's
// reference is null, which is safe.
void DefineUnitSymbol(llvm::Module& module, const std::string& name) {
  llvm::Constant* zero = llvm::ConstantInt::get(llvm::Type::getInt8Ty(module.getContext()), 0);
  llvm::appendToUsed(module, {new GlobalVariable(module, zero->getType(), /*isConstant=*/true,
                                                 GlobalValue::WeakAnyLinkage, zero, name)});
}

// Such a function has no hooks at its entry, because its callers are taken to have their own. Each
// unit vouches for those that it calls, so that holds if it holds for `main`.
bool ReliesOnItsCallers(const llvm::Function& function) {
  return HasNoUnknownCaller(function) && function.hasExternalLinkage() &&
         function.hasDefaultVisibility();
}

// Only the runtime reads these sections, so they must outlive --gc-sections.
GlobalVariable* AddToSection(llvm::Module& module, llvm::StringRef section, llvm::Constant* value,
                             llvm::StringRef name) {
  auto* variable = new GlobalVariable(module, value->getType(), /*isConstant=*/false,
                                      GlobalValue::PrivateLinkage, value, name);
  variable->setSection(section);
  variable->setAlignment(llvm::Align(8));
  llvm::appendToUsed(module, {variable});
  return variable;
}

void AddOncePerModule(llvm::Module& module, llvm::StringRef section, llvm::Constant* value,
                      llvm::StringRef name) {
  GlobalVariable* variable = AddToSection(module, section, value, name);
  variable->setLinkage(GlobalValue::WeakAnyLinkage);
  variable->setVisibility(GlobalValue::HiddenVisibility);
  variable->setComdat(module.getOrInsertComdat(name));
}

void ListTrustingFunctions(llvm::Module& module) {
  llvm::SmallVector<uint64_t> names;
  for (const GlobalValue& symbol : module.global_values()) {
    const auto* function = llvm::dyn_cast_or_null<llvm::Function>(symbol.getAliaseeObject());
    if (function != nullptr && !function->isDeclaration() && HasNoUnknownCaller(*function) &&
        !HasOnlyHookedUsers(symbol) && symbol.getName() != "main") {
      names.push_back(Fingerprint(GlobalValue::dropLLVMManglingEscape(symbol.getName())));
    }
  }
  if (names.empty()) return;
  AddToSection(module, abi::kTrustingSection,
               llvm::ConstantDataArray::get(module.getContext(), names), "racehive.trusting");
}

// Hooks are still markers here, and so count as calls.
bool MaySynchronise(const llvm::Instruction& instruction) {
  const std::optional<Marker> marker = MarkerOf(instruction);
  if (marker) return marker == Marker::kSync;
  return llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction) &&
         !HasTag(instruction, Tag::kTwinCall);
}

}  // namespace

void LinkUnits(llvm::Module& module, const Knowledge& knowledge) {
  if (knowledge.build_id() != 0) {
    AddOncePerModule(
        module, abi::kBuildSection,
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), knowledge.build_id()),
        "__racehive_build_id");
  }
  if (!knowledge.analysed()) return;

  ListTrustingFunctions(module);
  DefineUnitSymbol(module, UnitSymbol(knowledge.unit(), knowledge));
  std::set<uint64_t> units;
  if (const llvm::Function* main = module.getFunction("main"); main && !main->isDeclaration()) {
    DefineUnitSymbol(module, UnitSymbol(kMainUnit, knowledge));
  } else if (llvm::any_of(module, ReliesOnItsCallers)) {
    units.insert(kMainUnit);
  }
  for (const llvm::Function& function : module) {
    if (!function.isIntrinsic() && !function.use_empty() && !IsBoundToThisUnit(function)) {
      units.insert(knowledge.DefiningUnit(function));
    }
  }
  units.erase(0);
  units.erase(knowledge.unit());
  if (units.empty()) return;
  llvm::Type* byte = llvm::Type::getInt8Ty(module.getContext());
  llvm::SmallVector<llvm::Constant*> references;
  for (const uint64_t unit : units) {
    references.push_back(new GlobalVariable(module, byte, /*isConstant=*/true,
                                            GlobalValue::ExternalWeakLinkage, nullptr,
                                            UnitSymbol(unit, knowledge)));
  }
  auto* type = llvm::ArrayType::get(references.front()->getType(), references.size());
  AddToSection(module, abi::kUnitsSection, llvm::ConstantArray::get(type, references),
               "racehive.units");
}

void RestrictToCollisions(llvm::Module& module) {
  constexpr llvm::StringLiteral kName = "racehive.unhooked";
  if (module.getNamedGlobal(kName) != nullptr) return;
  AddToSection(module, abi::kUnitsSection,
               llvm::ConstantPointerNull::get(llvm::PointerType::getUnqual(module.getContext())),
               kName);
}

// Tail calls between coroutines lose none: each part has the hooks of an entry and of an exit.
void LoseHookAfter(llvm::CallBase& call) {
  const llvm::Function& caller = *call.getFunction();
  if (!caller.getName().ends_with(".resume") && !caller.getName().ends_with(".destroy") &&
      !caller.getName().ends_with(".cleanup")) {
    RestrictToCollisions(*call.getModule());
  }
}

void SeparateInlineFunctions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const llvm::Comdat* comdat = function.getComdat();
    if (!function.hasLinkOnceODRLinkage() || comdat == nullptr ||
        comdat->getName() != function.getName() || function.hasAddressTaken()) {
      continue;
    }
    const llvm::SmallVector<llvm::GlobalObject*> members(comdat->getUsers().begin(),
                                                         comdat->getUsers().end());
    if (!llvm::all_of(members, [&](const llvm::GlobalObject* member) {
          return member == &function || member->hasLocalLinkage();
        })) {
      continue;
    }
    function.setName(function.getName() + kSeparateSuffix);
    function.setVisibility(GlobalValue::HiddenVisibility);
    llvm::Comdat* separate = module.getOrInsertComdat(function.getName());
    for (llvm::GlobalObject* member : members) member->setComdat(separate);
  }
}

void SignInlineFunctions(llvm::Module& module) {
  // Two words keep the entry aligned.
  const uint64_t prefix[] = {0, abi::kSignature};
  for (llvm::Function& function : module) {
    if (!IsBoundToThisUnit(function) || !function.isWeakForLinker() ||
        HasOnlyHookedUsers(function)) {
      continue;
    }
    function.setPrefixData(llvm::ConstantDataArray::get(module.getContext(), prefix));
    if (llvm::any_of(llvm::instructions(function), MaySynchronise)) {
      AddOncePerModule(module, abi::kInlineSection, &function,
                       (function.getName() + ".racehive_entry").str());
    }
  }
}

bool IsBoundToThisUnit(const llvm::Function& function) {
  return !function.isDeclarationForLinker() && !function.isInterposable();
}

bool HasOnlyHookedUsers(const GlobalValue& function) {
  return function.hasLocalLinkage() || function.hasAvailableExternallyLinkage() ||
         function.getName().ends_with(kSeparateSuffix);
}

}  // namespace racehive::plugin
