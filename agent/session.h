#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/pacer.h"
#include "proto/evidence.pb.h"
#include "proto/task.pb.h"

namespace racehive {

struct SessionOptions {
  // Where to create the control file, which is removed with the session. Every process that ends
  // then counts as an execution. Empty: a private file, for commands that `Execute` starts.
  std::filesystem::path control_path;
  // Tasks that ask for more are cut down to this.
  Steering steering = STEERING_GENTLE;
  // None: no limit.
  std::optional<Budget> budget;
};

// An instrumented executable or library. Its path stays on this machine.
struct SeenModule {
  uint64_t build_id = 0;
  uint64_t module = 0;
  std::filesystem::path path;
};

// How a command that the agent started has ended.
struct CommandExit {
  pid_t pid = 0;
  ExitKind kind = EXIT_UNOBSERVED;
};

// The agent's side of one control file: hands tasks to instrumented processes, keeps them within
// the budget, and turns what they saw into evidence. Thread-compatible.
class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Create(const SessionOptions& options);
  ~Session();

  // The value of RACEHIVE_CONTROL for programs that are to take part.
  const std::filesystem::path& control_path() const;

  // Replaces the tasks, at most one assignment for each build. Running processes start a new trial.
  void Assign(std::vector<Assignment> assignments);

  // Samples hot code again, settles the budget and notices processes that came or went. Returns how
  // soon to call it next.
  absl::Duration Tick();

  // Every module that has joined so far.
  std::vector<SeenModule> modules() const;

  // The instrumented processes that are running.
  std::vector<pid_t> processes() const;
  bool busy() const { return !processes().empty(); }

  // Takes what has been seen since the last call: one report for each build. With `exit`, the
  // reports count one execution.
  std::vector<Evidence> Collect(std::optional<CommandExit> exit = std::nullopt);

  // Whether the budget is being saved up. Programs then run as plain builds.
  bool resting() const;
  // The balance at which a rest ends.
  absl::Duration waking_balance() const;

  // The budget's balance, to carry over to the next session.
  absl::Duration balance() const;

  // This process's CPU time that the balance has not paid for, since no program ran meanwhile.
  absl::Duration unpaid_cpu() const;

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Where the runtime looks when RACEHIVE_CONTROL is not set.
std::filesystem::path DefaultControlPath();

}  // namespace racehive
