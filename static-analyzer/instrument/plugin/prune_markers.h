#pragma once

#include "llvm/IR/Function.h"

namespace racehive::plugin {

// Drops the markers of accesses that, after inlining, turn out to be to constants or to memory
// whose address never escapes. Returns whether a local variable was freed of its markers, and so
// may now live in registers.
bool PruneMarkers(llvm::Function& function);

}  // namespace racehive::plugin
