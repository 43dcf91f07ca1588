#pragma once

#include "llvm/IR/Function.h"

namespace racehive::plugin {

// Turns every marker into a guarded call of the runtime. An access that no region covers gets one
// of its own, in place.
void LowerMarkers(llvm::Function& function, bool link_time_optimised);

}  // namespace racehive::plugin
