#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace racehive {

// Makes the usual names of compilers lead to the wrappers, and so every variant of them that is
// installed, such as gcc-12. `scratch` holds the links of a user who has no cache folder.
absl::Status PutWrappersOnPath(const std::filesystem::path& scratch);

}  // namespace racehive
