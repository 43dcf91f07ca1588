#pragma once

#include "llvm/IR/Function.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// Flags the plain reads that decide when a loop ends, if the loop does nothing but repeat them and
// sleep. The function's locals must be values already.
void MarkSpinLoops(llvm::Function& function, Markers& markers);

}  // namespace racehive::frontend
