// `racehive build`: one pass to see what a build compiles, the analysis, and one to add the probes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace racehive {

struct BuildRequest {
  std::vector<std::string> command;
  // The file to write, or `all` to skip the analysis.
  std::string candidates;
  // Where to keep the compilation database, if anywhere.
  std::filesystem::path database;
  // Further options for `racehive analyze`.
  std::vector<std::string> analysis_options;
};

absl::Status BuildInstrumented(BuildRequest request);

}  // namespace racehive
