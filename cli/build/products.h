#pragma once

#include <filesystem>
#include <set>

namespace racehive {

// The objects, programs and shared libraries under the folders, as far as those can be read.
std::set<std::filesystem::path> FindProducts(const std::set<std::filesystem::path>& folders);

}  // namespace racehive
