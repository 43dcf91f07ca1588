#pragma once

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Module.h"
#include "static-analyzer/library_model.h"

namespace racehive::plugin {

// Tells code that may wait for another thread or for the world from code that only computes. A
// thread can stay for days only in a loop of the first kind. A wrong answer costs time or
// coverage, and never correctness.
class Waiting {
 public:
  Waiting(const llvm::Module& module, const LibraryModel& model);

  bool MayWait(const llvm::Instruction& instruction) const;

 private:
  const LibraryModel& model_;
  llvm::DenseSet<const llvm::Function*> waiting_functions_;
};

}  // namespace racehive::plugin
