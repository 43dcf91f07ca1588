#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/local/local_run.h"
#include "cli/output/options.h"

namespace racehive {

// What `run` and `check` share.
struct RunRequest {
  // A file, or `all`.
  std::string candidates;
  // The id of a race, or empty.
  std::string replay;
  RunOptions run;
  OutputOptions output;
};

// Reads a candidates file, or makes the empty list that stands for `all`.
absl::StatusOr<CandidateList> LoadCandidates(const std::string& name);

// Adds an option whose value is a length of time with its unit.
void AddDuration(CLI::App& app, const char* name, const char* description, absl::Duration longest,
                 std::optional<absl::Duration>& value);

// `request` must outlive the parsing of `app`.
void DeclareRunOptions(CLI::App& app, RunRequest& request);

// Runs the command, delivers the report and returns the exit status.
absl::StatusOr<int> RunAndReport(const RunRequest& request);

// The words as a user would type them to a shell.
std::string QuoteCommand(const std::vector<std::string>& words);

Action DeclareRun(CLI::App& app);

}  // namespace racehive
