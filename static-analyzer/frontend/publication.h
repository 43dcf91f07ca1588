#pragma once

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Function.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// The sites and stores that touch a local or a new block before any pointer to it is given away.
llvm::DenseSet<const llvm::Instruction*> FindUnpublished(const llvm::Function& function,
                                                         Markers& markers);

// Whether the function returns only null or a new block that it has neither touched nor kept.
bool OnlyAllocates(const llvm::Function& function, Markers& markers);

}  // namespace racehive::frontend
