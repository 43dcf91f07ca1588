// Decides which parts of a function get a probed copy, and where the two copies meet.
//
// Execution can change copies at cuts: the function's entry, loop headers and exits, landing pads
// and the targets of computed jumps. So a thread that stays in a loop is still armed and released,
// and a hot loop does not hide the cold sites around it. Between cuts, only the blocks from the
// first site to the last are copied, behind one test of a flag.
//
// A tight loop is one that the vectoriser could take. Its cut is in front of it, so its fast copy
// holds no test at all.
#pragma once

#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/PassManager.h"

namespace racehive::plugin {

struct ZoneEntry {
  // The flag is tested at the top of this block. It may have any predecessors.
  llvm::BasicBlock* block = nullptr;
  // Set if `block` is the empty preheader of a tight loop that may run for long. The probed copy
  // then tests the flag at this header, and leaves for the fast copy when it is clear.
  llvm::BasicBlock* long_loop = nullptr;
};

struct Zones {
  // Every block with an access marker. Each is an entry, or has all its predecessors here.
  llvm::SetVector<llvm::BasicBlock*> blocks;
  std::vector<ZoneEntry> entries;
  bool has_loops = false;
};

// Adds preheaders, and so invalidates `analyses`.
Zones FindZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

}  // namespace racehive::plugin
