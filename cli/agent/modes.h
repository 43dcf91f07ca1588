// The ways to run an agent. Each returns the exit status.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "agent/agent.h"

namespace racehive {

// Runs the command once, and ends as it did.
absl::StatusOr<int> RunWrapper(const AgentOptions& options,
                               const std::vector<std::string>& command);

// Serves every instrumented program of this user, until it is told to stop.
absl::StatusOr<int> RunDaemon(AgentOptions options);

// Sends the spool.
absl::StatusOr<int> Flush(const AgentOptions& options);

}  // namespace racehive
