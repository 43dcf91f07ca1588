// What the runtime needs to check the objects that a program confines to one thread. A program that
// confines none gets none of this.
#pragma once

#include "static-analyzer/instrument/plugin/knowledge.h"
#include "static-analyzer/operations.h"

namespace racehive::plugin {

// Passes its site to a call that declares an object's owner. False for any other operation.
bool NameOwnerDeclaration(const Operation& operation, const Knowledge& knowledge);

// Reports where the life of a heap block or a local variable begins or ends, so that no object
// inherits the owner of an earlier one. Unlike a hook, this has no guard: none may be missed. Call
// it while the hooks are still markers.
void ReportLifetimes(llvm::Module& module, const Knowledge& knowledge);

}  // namespace racehive::plugin
