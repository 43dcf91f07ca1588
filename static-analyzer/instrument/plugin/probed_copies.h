#pragma once

#include "llvm/IR/Function.h"
#include "llvm/IR/PassManager.h"
#include "static-analyzer/instrument/plugin/waiting.h"

namespace racehive::plugin {

// Gives the code that holds access markers a probed copy, within the function or in a separate
// twin, and strips the markers from the original. Returns the functions that now hold stripped
// code. Code that cannot be copied keeps its markers, to be guarded in place.
llvm::SmallVector<llvm::Function*, 2> MakeProbedCopies(llvm::Function& function,
                                                       llvm::FunctionAnalysisManager& analyses,
                                                       const Waiting& waiting,
                                                       bool link_time_optimised);

}  // namespace racehive::plugin
