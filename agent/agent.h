#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/courier.h"
#include "agent/deadlock_watch.h"
#include "agent/hive_access.h"
#include "agent/session.h"
#include "agent/state.h"

namespace racehive {

struct AgentOptions {
  HiveAccess hive;
  Steering steering = STEERING_GENTLE;
  double budget_share = Budget().share;
  // Where a daemon serves every instrumented program of this user. Empty for one command.
  std::filesystem::path control_path;
};

// Joins a session to a hive: gives it the tasks that were fetched ahead of time, and sends what it
// saw. Thread-compatible.
class Agent {
 public:
  static absl::StatusOr<std::unique_ptr<Agent>> Create(const AgentOptions& options);

  Session& session() { return *session_; }

  // Says that these builds are about to run.
  void Expect(const std::vector<uint64_t>& builds);

  // To be called after each tick of the session. It never blocks.
  void OnTick();

  // Sends the last evidence and fetches the next tasks, within a short time. Returns why that
  // failed; the evidence is then in the spool.
  absl::Status Finish(std::optional<CommandExit> exit);

  // Why the last attempt to reach the hive failed.
  absl::Status trouble() { return courier_->last_attempt(); }

  // Stores what has been earned and spent, for other agents and later ones.
  void SaveBalance();

 private:
  Agent(const AgentOptions& options, std::filesystem::path folder);

  void NoticeModules();
  bool HasLease(uint64_t build, absl::Time now) const;
  void Assign(absl::Time now);
  void EndTrial(absl::Time now, bool hung);
  std::vector<Evidence> Collect(std::optional<CommandExit> exit);
  void Send(std::vector<Evidence> reports);
  void Spend(absl::Duration amount);
  void PayForStart();

  const AgentOptions options_;
  const std::filesystem::path folder_;
  StateFile state_file_;
  AgentState state_;
  absl::Duration saved_balance_;
  // Of the executions that ran alone before this one, and of this one.
  const absl::Duration passed_cpu_;
  absl::Duration program_cpu_;
  const absl::Time start_;
  std::unique_ptr<Session> session_;
  std::optional<Courier> courier_;
  std::set<uint64_t> builds_;
  absl::Time next_expiry_ = absl::InfiniteFuture();
  absl::Time trial_start_;
  absl::Time last_evidence_;
  absl::Duration trial_length_;
  bool resting_ = true;
  DeadlockWatch deadlocks_;
  absl::BitGen random_;
};

}  // namespace racehive
