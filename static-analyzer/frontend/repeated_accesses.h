#pragma once

#include <cstdint>

#include "llvm/ADT/DenseSet.h"
#include "static-analyzer/operations.h"

namespace racehive::frontend {

// The reads that repeat an earlier one of their own line, as the second `p->next` does in
// `p->next && p->next->done`. Nothing that orders threads lies between the two, so whatever races
// with the second also races with the first, which is probed in its place.
llvm::DenseSet<uint64_t> FindRepeatedSites(const llvm::Function& function,
                                           const FunctionOperations& operations);

}  // namespace racehive::frontend
