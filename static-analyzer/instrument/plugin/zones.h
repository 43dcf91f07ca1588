// Decides which parts of a function get a probed copy, and where execution can change copies: at
// cuts. Between cuts, only the blocks from the first site to the last are copied, behind one test
// of a flag.
//
// Each cut costs the fast copy a test, so there are two levels. The outer one cuts only at loops
// that may wait, so that a thread that stays in one for days is still armed and released. Loops
// that only compute lie whole in its zones, and their fast copy is the plain build's. The inner
// level then cuts those loops within the probed copy, so that a hot one is released without hiding
// the cold sites around it.
#pragma once

#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/PassManager.h"
#include "static-analyzer/instrument/plugin/waiting.h"

namespace racehive::plugin {

struct ZoneEntry {
  // The flag is tested at the top of this block. It may have any predecessors.
  llvm::BasicBlock* block = nullptr;
  // Set if `block` is the empty preheader of an innermost loop that may run for long. The probed
  // copy then tests the flag at this header, and leaves for the other copy when it is clear.
  llvm::BasicBlock* long_loop = nullptr;
};

struct Zones {
  // Every block with an access marker. Each is an entry, or has all its predecessors here.
  llvm::SetVector<llvm::BasicBlock*> blocks;
  std::vector<ZoneEntry> entries;
  // The blocks of loops that have sites and no cut, and that may run for long.
  llvm::SmallPtrSet<llvm::BasicBlock*, 16> in_long_loops;
  bool has_cut_loops = false;
};

// Both add preheaders, and so invalidate `analyses`.
Zones FindOuterZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                     const Waiting& waiting);
Zones FindInnerZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

}  // namespace racehive::plugin
