#pragma once

#include "llvm/IR/Module.h"
#include "static-analyzer/instrument/plugin/knowledge.h"

namespace racehive::plugin {

// Marks the candidate sites of unoptimised code, and tags it with the analysis's facts. Any later,
// the optimiser could have speculated a load, and a probe of that would accuse correct code.
void MarkSites(llvm::Module& module, const Knowledge& knowledge);

}  // namespace racehive::plugin
