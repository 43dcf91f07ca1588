#pragma once

#include "absl/functional/function_ref.h"
#include "llvm/IR/Function.h"
#include "proto/summary.pb.h"
#include "static-analyzer/frontend/value_table.h"

namespace racehive::frontend {

// Adds a function's blocks to `body`, with their edges and the values that decide them.
// `write_events` fills each block, and says whether its terminator made the last event.
void WriteBlockGraph(const llvm::Function& function, ValueTable& values,
                     absl::FunctionRef<bool(const llvm::BasicBlock&, summary::Block&)> write_events,
                     summary::Body& body);

}  // namespace racehive::frontend
