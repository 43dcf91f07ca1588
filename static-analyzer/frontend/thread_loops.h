#pragma once

#include <vector>

#include "llvm/IR/Function.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// A loop that starts threads into an array, and a later one that certainly joins all of them.
struct ThreadLoops {
  const llvm::Instruction* spawn;
  // Runs once before the first loop.
  const llvm::BasicBlock* before;
  // Runs only when the second has finished.
  const llvm::BasicBlock* after;
};

std::vector<ThreadLoops> FindThreadLoops(const llvm::Function& function, Markers& markers);

}  // namespace racehive::frontend
