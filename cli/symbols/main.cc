// racehive-symbols FILE writes a serialized SymbolTable to standard output. It is a program of its
// own, so that the commands that need one do not load LLVM.
#include <unistd.h>

#include <iostream>

#include "cli/symbols/symbol_table.h"

int main(int argc, char** argv) {
  const absl::StatusOr<racehive::SymbolTable> table =
      argc == 2 ? racehive::ReadSymbolTable(argv[1])
                : absl::InvalidArgumentError("usage: racehive-symbols FILE");
  if (table.ok() && table->SerializeToFileDescriptor(STDOUT_FILENO)) return 0;
  std::cerr << (table.ok() ? "cannot write the symbols" : table.status().message()) << '\n';
  return 2;
}
