#pragma once

#include <string>

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/GlobalValue.h"
#include "static-analyzer/frontend/source_facts.h"

namespace racehive::frontend {

// What the source calls the memory at an address.
struct Label {
  // "Cache::hits_", "*queue::mut", "OutputBuffer[]". Empty if it has no name.
  std::string text;
  // It is named after a pointer or a variable, and is no field of a type.
  bool indirect = false;
};

Label LabelOf(const llvm::Value& address, const llvm::DataLayout& layout, SourceFacts& facts);

// The name of a function or a global variable, as people write it.
std::string DisplayName(const llvm::GlobalValue& global);

}  // namespace racehive::frontend
