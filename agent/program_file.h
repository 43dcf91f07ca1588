#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"

namespace racehive {

// The builds whose probes an executable or shared library holds, read without running it. None if
// it is not instrumented. InvalidArgument if it is not a 64-bit ELF file.
absl::StatusOr<std::vector<uint64_t>> ReadBuildIds(const std::filesystem::path& file);

// The same, for a file that must hold the probes of exactly one build. Errors say what to do.
absl::StatusOr<uint64_t> ReadBuildId(const std::filesystem::path& file);

}  // namespace racehive
