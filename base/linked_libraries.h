#pragma once

#include <filesystem>
#include <vector>

namespace racehive {

// The shared libraries that the loader finds for a program, directly or not, each under the name
// that it is asked for by. None for a static program.
std::vector<std::filesystem::path> LinkedLibraries(const std::filesystem::path& program);

}  // namespace racehive
