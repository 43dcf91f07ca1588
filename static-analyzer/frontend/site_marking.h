#pragma once

#include <cstdint>

#include "llvm/IR/Function.h"
#include "proto/summary.pb.h"
#include "static-analyzer/frontend/markers.h"
#include "static-analyzer/frontend/source_facts.h"
#include "static-analyzer/library_model.h"

namespace racehive::frontend {

// Puts a marker at each site and each synchronising operation of a function that is still as Clang
// emitted it.
summary::FunctionVersion MarkSites(llvm::Function& function, uint64_t unit,
                                   const LibraryModel& model, SourceFacts& facts, Markers& markers);

// Where code that follows `instruction` goes, if it does not throw.
llvm::BasicBlock::iterator InsertionPointAfter(llvm::Instruction& instruction);

}  // namespace racehive::frontend
