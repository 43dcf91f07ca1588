#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace racehive {

enum class ReportKind : uint8_t {
  // `analyze`: nothing has run.
  kAnalysis,
  // `check` and `run`: a failure of the program fails the command.
  kLocalRun,
  // `report`.
  kCrowd,
};

struct OutputOptions {
  ReportKind kind = ReportKind::kLocalRun;
  // Files to write. "-" is standard output.
  std::string json;
  std::string sarif;
  std::string junit;
  // Files to read.
  std::string baseline;
  std::vector<std::string> suppressions;
  // The ids of the rules that fail the command, besides those that always do.
  std::vector<std::string> fail_on;
  // The score from which a candidate ranks high.
  float min_score = 0.5;
  // List every candidate, race and frame, and not only what needs attention.
  bool all = false;
  // The command that replays a race, with {id} for its id. Empty: none is shown.
  std::string replay = "racehive run --replay {id} -- PROGRAM";
};

}  // namespace racehive
