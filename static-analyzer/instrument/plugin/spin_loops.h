#pragma once

#include "llvm/IR/Function.h"
#include "static-analyzer/instrument/plugin/knowledge.h"

namespace racehive::plugin {

// The optimiser deletes a loop that only spins on a plain variable. With a marker inside, it would
// hoist the load and keep the loop, which would then never end. So such a loop's markers move in
// front of it, or go if its first iteration may not reach them. A loop that calls something or
// reads a volatile keeps its markers, where they see more. Takes unoptimised code.
void HoistSpinMarkers(llvm::Function& function, const Knowledge& knowledge);

}  // namespace racehive::plugin
