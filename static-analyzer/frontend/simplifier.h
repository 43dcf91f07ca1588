#pragma once

#include <memory>

#include "llvm/IR/Function.h"
#include "static-analyzer/frontend/markers.h"
#include "static-analyzer/frontend/source_facts.h"

namespace racehive::frontend {

// Inlines small functions and turns local variables into values. That resolves lock guards,
// iterators and wrappers, and gives each use of them its own context. Memory that another thread
// could see is never reasoned about.
class Simplifier {
 public:
  Simplifier(SourceFacts& facts, Markers& markers);
  ~Simplifier();

  // Also simplifies what the function calls. Does nothing the second time.
  void Simplify(llvm::Function& function);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace racehive::frontend
