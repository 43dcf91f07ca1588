#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace racehive {

struct ProcessOptions {
  // Where it runs. Empty: the current folder.
  std::filesystem::path folder;
  // Added to our own environment.
  std::map<std::string, std::string> environment;
  // A stream that is not captured is shared with us.
  bool capture_output = false;
  bool capture_errors = false;
};

struct ProcessResult {
  // As a shell gives it: 128 plus the signal, if one ended the process.
  int exit_status = 0;
  std::string output;
  std::string errors;
};

// Runs a command to its end. The program is searched for in PATH, and no shell is involved. Fails
// only if it cannot be started. Thread-safe.
absl::StatusOr<ProcessResult> RunProcess(const std::vector<std::string>& command,
                                         const ProcessOptions& options = {});

// Replaces this process with a command. Returns only if it cannot be started.
absl::Status ReplaceProcess(const std::vector<std::string>& command);

}  // namespace racehive
