#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/session.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "cli/sim/run.h"
#include "proto/candidates.pb.h"

namespace racehive::sim {

// What all runs of one command have in common.
struct Conditions {
  std::vector<std::string> command;
  // A set of `Fault`.
  uint32_t faults = 0;
  absl::Duration max_pause = absl::Milliseconds(200);
  std::optional<absl::Duration> timeout;
  bool real_files = false;
  // Each run reads this file as its standard input.
  std::filesystem::path input = "/dev/null";
};

struct RunPlan {
  uint64_t seed = 0;
  const Script* script = nullptr;
  bool detailed = false;
  // It shares our terminal, input and output.
  bool attended = false;
  // Asked now and then, on the calling thread.
  std::function<bool()> abandon;
};

// Runs the command, one run at a time, each in a fresh overlay. Thread-compatible.
class Runner {
 public:
  // `conditions` must outlive it.
  static absl::StatusOr<std::unique_ptr<Runner>> Create(const Conditions& conditions,
                                                        const CandidateList& list);
  ~Runner();

  absl::StatusOr<Run> Execute(const RunPlan& plan);

  // What the race detector saw in the last run.
  std::vector<Evidence> TakeEvidence() { return std::move(evidence_); }
  std::vector<SeenModule> modules() const { return session_->modules(); }

 private:
  Runner(const Conditions& conditions, TemporaryFolder folder, std::unique_ptr<Session> session);

  absl::Status Prepare();
  absl::StatusOr<pid_t> Spawn(bool attended) const;
  void Wait(pid_t pid, const RunPlan& plan, Run& run);
  void ReadRecords(Run& run) const;
  void ReadOutput(Run& run) const;

  const Conditions& conditions_;
  const TemporaryFolder folder_;
  const std::unique_ptr<Session> session_;
  std::vector<std::string> environment_;
  Descriptor write_rules_;
  Settings* settings_ = nullptr;
  std::vector<Evidence> evidence_;
};

// From now on, a signal that would end us abandons the runs instead, so that they are cleared up.
void CatchInterruptions();
// That signal, or zero.
int Interruption();

}  // namespace racehive::sim
