#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "llvm/IR/DerivedTypes.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "static-analyzer/library_model.h"

namespace racehive::frontend {

struct VariableLayout {
  struct Field {
    uint64_t offset;
    std::string path;
  };
  std::vector<Field> fields;
  // Not zero for an array.
  uint64_t element_size = 0;
};

struct Declaration {
  // As the compiler names it, so perhaps relative to the folder of the command.
  std::string file;
  unsigned line = 0;
};

// What only the syntax tree knows about a module. It keeps Clang's headers out of the other files.
class SourceFacts {
 public:
  virtual ~SourceFacts() = default;

  // Whether it is defined in a system header.
  virtual bool IsLibrary(const llvm::Function& function) = 0;

  // Whether an attribute keeps ThreadSanitizer out of it.
  virtual bool IsUnsanitized(const llvm::Function& function) = 0;

  // "Cache::hits_". Empty unless the type is a record of the user's.
  virtual std::string FieldName(const llvm::StructType& type, uint64_t offset) = 0;

  virtual VariableLayout LayoutOf(const llvm::GlobalVariable& variable) = 0;

  // Line zero unless the variable is the user's.
  virtual Declaration WhereDeclared(const llvm::GlobalVariable& variable) = 0;

  // The locks that its thread-safety attributes say it takes and gives up.
  virtual llvm::SmallVector<SyncEffect, 1> AnnotatedEffects(const llvm::Function& function) = 0;

  // Whether it is a member of a class that is annotated as a lock.
  virtual bool IsLockMember(const llvm::Function& function) = 0;
};

}  // namespace racehive::frontend
