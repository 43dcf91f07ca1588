// Marks the steps inside standard containers that offsets alone would take for a way into their
// owner.
#pragma once

#include "llvm/IR/Function.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// An empty hash table's one bucket is a field. Indexing it must not spread over the table's owner.
void MarkBuckets(llvm::Function& function);

// A container's end is a node inside it. Its element would lie over whatever follows the container.
void MarkNodes(llvm::Function& function, Markers& markers);

}  // namespace racehive::frontend
