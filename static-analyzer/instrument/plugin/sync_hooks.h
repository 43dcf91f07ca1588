#pragma once

#include "llvm/IR/Module.h"
#include "static-analyzer/instrument/plugin/knowledge.h"

namespace racehive::plugin {

// Marks everything in optimised code that may order threads: modelled calls, atomics, fences, and
// each passage to or from unknown code.
void HookSynchronisation(llvm::Module& module, const Knowledge& knowledge);

}  // namespace racehive::plugin
