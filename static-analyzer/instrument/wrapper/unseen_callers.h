// Only the link shows that prebuilt code calls one of the program's functions by name. Unless the
// analysis was told, that function has no hooks at its entry, and its caller's locks go unseen.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace racehive {

// Names a file to which the wrappers add such functions. Without it they warn.
inline constexpr char kUnseenCallersVariable[] = "RACEHIVE_UNSEEN_CALLERS";

// The options that tell `racehive analyze` what the wrappers have added to that file.
std::vector<std::string> OptionsForUnseenCallers(const std::filesystem::path& file);

// Runs a link, and returns its exit status. If there are such callers it links again, so that the
// product proves races by collision only.
absl::StatusOr<int> LinkAndCheckCallers(std::vector<std::string> link, const std::string& product);

}  // namespace racehive
