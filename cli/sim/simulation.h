// What `racehive sim` does, from its options to its findings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/sim/runner.h"
#include "proto/report.pb.h"

namespace racehive::sim {

struct Request {
  Conditions conditions;
  uint32_t seeds = 100;
  uint32_t jobs = 1;
  // One run, in place of an exploration.
  std::optional<uint64_t> seed;
  std::optional<Script> script;
  // The trace that it came from.
  std::string script_file;
  // The file to write, or empty.
  std::string trace;
  // Standard output is taken by a report.
  bool hide_output = false;
  // The options that a replay needs besides its seed, each with a space after it, then the command.
  std::string replay_options;
  std::string quoted_command;
};

struct Findings {
  // The data races met on the way.
  Report report;
  // How the seeds went, for people.
  std::string text;
};

absl::StatusOr<Findings> Simulate(Request request, const CandidateList& list);

}  // namespace racehive::sim
