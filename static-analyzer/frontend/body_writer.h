#pragma once

#include "llvm/IR/Function.h"
#include "proto/summary.pb.h"
#include "static-analyzer/frontend/markers.h"
#include "static-analyzer/frontend/place_table.h"
#include "static-analyzer/frontend/value_table.h"

namespace racehive::frontend {

// Summarises a simplified function.
void WriteBody(const llvm::Function& function, Markers& markers, const PlaceTable& places,
               SymbolUse use_symbol, summary::Body& body);

}  // namespace racehive::frontend
