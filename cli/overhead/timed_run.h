#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace racehive {

struct TimedRunOptions {
  std::vector<std::string> command;
  std::filesystem::path input;
  // Gets both the standard output and the errors.
  std::filesystem::path output;
  // The value of RACEHIVE_CONTROL. None: ours is inherited.
  std::optional<std::string> control;
  // Called while the command runs. Returns how soon to call it again.
  std::function<absl::Duration()> tick;
};

// CPU time and memory include the descendants that the command waited for.
struct TimedRun {
  pid_t pid = 0;
  // As a shell gives it.
  int exit_status = 0;
  absl::Duration cpu;
  absl::Duration wall;
  // The largest resident set of any one process.
  double memory_mib = 0;
};

absl::StatusOr<TimedRun> RunTimed(const TimedRunOptions& options);

}  // namespace racehive
