// Reads library models. docs/analysis.md describes the language.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "static-analyzer/library_model.h"

namespace racehive {

// Adds the entries in `text`, replacing any of the same name. The error names the line.
llvm::Error ParseModels(llvm::StringRef text, bool from_user, ModelEntries& entries);

}  // namespace racehive
