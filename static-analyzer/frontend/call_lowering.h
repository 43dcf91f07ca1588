#pragma once

#include "llvm/IR/Module.h"
#include "static-analyzer/frontend/markers.h"
#include "static-analyzer/frontend/source_facts.h"
#include "static-analyzer/library_model.h"

namespace racehive::frontend {

// Replaces each call to a modelled or annotated function by markers and plain loads and stores. A
// library function whose address is taken gets a stand-in whose body is such a call.
void LowerLibraryCalls(llvm::Module& module, const LibraryModel& model, SourceFacts& facts,
                       Markers& markers);

}  // namespace racehive::frontend
