#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "llvm/IR/Module.h"
#include "static-analyzer/frontend/source_facts.h"

namespace racehive::frontend {

struct ParsedFile {
  std::filesystem::path path;
  uint64_t fingerprint;
  bool is_system;
};

struct ParsedUnit {
  // Unoptimised, with line tables and the names of values. The user may change it.
  llvm::Module& module;
  SourceFacts& facts;
  std::vector<ParsedFile> files;
};

// Runs Clang's front end on `command` in `folder`, and calls `use` unless that fails. The error is
// the compiler's first. Thread-safe.
absl::Status ParseUnit(const std::vector<std::string>& command, const std::filesystem::path& folder,
                       absl::FunctionRef<void(ParsedUnit&)> use);

}  // namespace racehive::frontend
