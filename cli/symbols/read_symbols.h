#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "proto/symbols.pb.h"

namespace racehive {

// Runs racehive-symbols, so that the caller need not load LLVM.
inline absl::StatusOr<SymbolTable> ReadSymbolsOf(const std::filesystem::path& file) {
  RH_ASSIGN_OR_RETURN(const ProcessResult result,
                      RunProcess({layout::Executable("racehive-symbols"), file},
                                 {.capture_output = true, .capture_errors = true}));
  SymbolTable table;
  if (result.exit_status == 0 && table.ParseFromString(result.output)) return table;
  return absl::InvalidArgumentError(absl::StripAsciiWhitespace(result.errors));
}

}  // namespace racehive
