#pragma once

#include <string>

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace racehive {

// A parameter that is a C++ reference.
struct ReferenceParameter {
  // Spelled like `FunctionName::scope`. Empty unless it is a class.
  std::string type;
  bool is_const = false;
  bool is_rvalue = false;
};

// A function's name as people write it: with no template arguments, ABI tags or inline namespaces
// of the standard library.
struct FunctionName {
  std::string scope;  // "std::map"
  std::string base;   // "insert", "map", "~map", "operator[]"
  bool is_const = false;
  // The function itself has template arguments, whether or not its class does.
  bool is_template = false;
  bool is_constructor = false;
  bool is_destructor = false;
  // In order, up to the first parameter pack.
  llvm::SmallVector<ReferenceParameter, 2> references;

  std::string Qualified() const { return scope.empty() ? base : scope + "::" + base; }
};

// A symbol that is not a mangled name is its own `base`. Also reads the names of variables.
FunctionName ParseFunctionName(llvm::StringRef symbol);

}  // namespace racehive
