#pragma once

#include <filesystem>
#include <string>

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "static-analyzer/frontend/source_facts.h"

namespace racehive::frontend {

// Finds the user's own line behind an instruction, however it has been inlined.
class PlaceTable {
 public:
  struct Found {
    llvm::StringRef file;
    llvm::StringRef function;
    unsigned line = 0;
    unsigned column = 0;
    bool in_library = true;
  };

  // Files under `root` are named relative to it.
  PlaceTable(const llvm::Module& module, SourceFacts& facts, std::filesystem::path root);

  // The innermost place in the user's code, or else the innermost of all. The strings last until
  // the next call.
  Found Find(const llvm::Instruction& instruction) const;

 private:
  struct Owner {
    const llvm::Function* function = nullptr;
    bool is_library = true;
    std::string name;
  };

  Found Describe(const llvm::DILocalScope& scope, unsigned line, unsigned column) const;

  std::filesystem::path root_;
  mutable llvm::DenseMap<const llvm::DISubprogram*, Owner> owners_;
  mutable llvm::DenseMap<const llvm::DIFile*, std::string> files_;
};

// Clang gives no line to the call that has a global destroyed at exit. This gives it the
// variable's.
void PlaceDestructions(llvm::Module& module, SourceFacts& facts);

}  // namespace racehive::frontend
