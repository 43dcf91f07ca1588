// The hooks of a function that unknown code may call: an acquire at its entry, and a release at
// each exit.
#pragma once

#include "llvm/IR/Function.h"
#include "static-analyzer/library_model.h"

namespace racehive::plugin {

// Call it once the function has its other hooks, whose guards these share where they can.
void HookBoundary(llvm::Function& function, const LibraryModel& library);

}  // namespace racehive::plugin
