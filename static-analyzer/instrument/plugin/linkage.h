// A call needs no hook when its callee has hooks of its own. The linker has the last word on which
// code that is, so a unit leaves the runtime what it needs to check.
#pragma once

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "static-analyzer/instrument/plugin/knowledge.h"

namespace racehive::plugin {

// Emits the build id, the symbol that says that this unit has hooks, a weak reference to that of
// each analysed unit whose functions it uses, and the names of those that trust their callers.
void LinkUnits(llvm::Module& module, const Knowledge& knowledge);

// Tells the runtime that some synchronisation may go unreported.
void RestrictToCollisions(llvm::Module& module);
// The same, for a hook that belongs after a guaranteed tail call, where nothing can be.
void LoseHookAfter(llvm::CallBase& call);

// Renames the inline functions that are only ever called directly. Otherwise the linker or the
// loader could pick a copy from code without hooks, and the locks in it would go unseen.
void SeparateInlineFunctions(llvm::Module& module);

// The other inline functions must keep their names, and so their addresses. This lets the runtime
// check that the copies that were picked have hooks. Call it once the hooks are marked.
void SignInlineFunctions(llvm::Module& module);

// Whether a call reaches the body in this unit, or an equivalent one.
bool IsBoundToThisUnit(const llvm::Function& function);

// Whether only code with hooks can name the function.
bool HasOnlyHookedUsers(const llvm::GlobalValue& function);

}  // namespace racehive::plugin
