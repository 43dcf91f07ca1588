// A hive and one tester, in one process.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/execution.h"
#include "agent/session.h"
#include "base/files.h"
#include "hive/core/build_index.h"
#include "proto/report.pb.h"
#include "proto/symbols.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

struct RunOptions {
  std::vector<std::string> command;
  int runs = 10;
  std::optional<absl::Duration> max_pause;
  std::optional<absl::Duration> timeout;
  bool show_output = false;
  // Not even the first execution's.
  bool hide_output = false;
};

class LocalRun {
 public:
  static absl::StatusOr<std::unique_ptr<LocalRun>> Create(CandidateList list, RunOptions options);

  // Starts the command once, and adds what it shows to the tally.
  // With `replan`, the execution gets new tasks from what it has shown so far: after that long, and
  // then each time it has run twice as long.
  absl::StatusOr<ExecutionResult> Execute(Assignment assignment,
                                          std::optional<absl::Duration> replan = std::nullopt);

  Assignment Plan(Steering steering, int most_steered) const;

  // Adds an execution that has ended, with the modules of the session that it ran under.
  absl::Status Add(std::vector<Evidence> reports, const std::vector<SeenModule>& modules,
                   bool failed);

  // For a user who watches each execution, perhaps in a debugger.
  void Attend() { attended_ = true; }

  const RunOptions& options() const { return options_; }
  const BuildIndex& build() const { return *build_; }
  const BuildTally& tally() const { return tally_; }

  Report MakeReport();

 private:
  LocalRun(CandidateList list, RunOptions options, std::unique_ptr<Session> session,
           TemporaryFolder folder);

  ExecutionOptions OptionsFor(const Assignment& assignment) const;
  void Assign(Assignment assignment);
  absl::Status Absorb(std::vector<Evidence> reports);
  absl::Status CheckInstrumented(const std::vector<SeenModule>& modules) const;
  std::vector<SymbolTable> ReadSymbols() const;

  const RunOptions options_;
  const std::unique_ptr<Session> session_;
  const TemporaryFolder folder_;
  // Where standard input stood at the start, or negative if it cannot be read again.
  const off_t input_start_;
  std::unique_ptr<BuildIndex> build_;
  BuildTally tally_;
  std::map<uint64_t, SeenModule> modules_;
  int executions_ = 0;
  int failures_ = 0;
  bool attended_ = false;
  // Whether a thread has been held back in the current execution.
  bool steered_ = false;
  // Of the executions in which no thread was held back.
  absl::Duration longest_unsteered_;
};

// Infers, detects and steers, in as many executions as the options allow.
absl::Status Validate(LocalRun& run);

}  // namespace racehive
