#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "static-analyzer/analysis/analysis.h"

namespace racehive {

// The user's library models, if the current folder has them.
inline constexpr char kModelsFile[] = "racehive.model";

struct AnalyzeRequest {
  // Either a compilation database, or sources and their flags.
  std::string database;
  std::vector<std::string> sources;
  std::vector<std::string> flags;
  // Lines, as FILE:LINE.
  std::vector<std::string> explain;
  std::vector<std::string> called_by_name;
  std::string models;
  std::string root;
  unsigned jobs = 0;
  bool keep_going = false;
  bool no_cache = false;
  bool quiet = false;
};

// Prints progress and a summary on standard error, and explanations on standard output.
absl::StatusOr<analysis::Result> Analyze(const AnalyzeRequest& request);

}  // namespace racehive
