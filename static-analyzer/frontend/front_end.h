#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/summary.pb.h"
#include "static-analyzer/frontend/unit_commands.h"

namespace racehive::frontend {

struct FrontEndOptions {
  // Absolute, with links resolved.
  std::filesystem::path root;
  // The text of the user's library models.
  std::string user_models;
  // Empty for no cache.
  std::filesystem::path cache;
  // Zero for one job a processor.
  unsigned jobs = 0;
};

struct UnitResult {
  // Relative to the root, if it lies under it.
  std::string file;
  absl::StatusOr<summary::Unit> summary;
  bool cached = false;
};

// Summarises the units in parallel, and calls `deliver` for each in order, one call at a time.
// Fails only if the models are wrong, with an error that names the line.
absl::Status SummariseUnits(const std::vector<UnitCommand>& units, const FrontEndOptions& options,
                            absl::FunctionRef<void(UnitResult)> deliver);

}  // namespace racehive::frontend
