#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "agent/session.h"

namespace racehive {

struct ExecutionOptions {
  // The program is searched for in PATH.
  std::vector<std::string> command;
  // Sends the program's standard output and error here. Empty: it shares ours.
  std::filesystem::path output;
  // Called between ticks, on the calling thread. It must not block.
  std::function<void()> on_tick;
  // Ends the program as hung once none of its threads has been able to move for this long. Only for
  // `racehive run`: an agent never kills a program.
  std::optional<absl::Duration> kill_if_stuck_for;
  // Ends it as hung after this long, whatever it is doing.
  std::optional<absl::Duration> kill_after;
};

struct ExecutionResult {
  CommandExit exit;
  // As from waitpid.
  int wait_status = 0;
  absl::Duration elapsed;
  // The signal that we were sent and passed on, or 0.
  int interrupted_by = 0;
};

// Runs a command to its end under the session, which it ticks meanwhile. Passes on signals. Fails
// only if the command cannot be started.
absl::StatusOr<ExecutionResult> Execute(const ExecutionOptions& options, Session& session);

}  // namespace racehive
