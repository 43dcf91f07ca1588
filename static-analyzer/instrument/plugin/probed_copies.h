#pragma once

#include "llvm/IR/Function.h"
#include "llvm/IR/PassManager.h"

namespace racehive::plugin {

// Gives the code that holds access markers a probed copy, and strips the markers from the original.
// A function without loops gets a separate twin, so that its fast copy differs from the plain one
// by a test and a jump. Returns false if there is nothing to copy or the code cannot be copied; any
// markers are then left to be guarded in place.
bool MakeProbedCopies(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                      bool link_time_optimised);

}  // namespace racehive::plugin
