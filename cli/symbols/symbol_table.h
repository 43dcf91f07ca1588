#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "proto/symbols.pb.h"

namespace racehive {

// Condenses the debug information of an executable or a shared library. Code without any gets its
// function's name from the ELF symbols, with an empty file and line 0.
absl::StatusOr<SymbolTable> ReadSymbolTable(const std::filesystem::path& file);

}  // namespace racehive
