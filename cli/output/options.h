#pragma once

#include <cstdint>
#include <string>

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
  // List every candidate, and not only the first few that need attention.
  bool all = false;
  // The command that replays a race, with {id} for its id. Empty: none is shown.
  std::string replay = "racehive run --replay {id} -- PROGRAM";
};

}  // namespace racehive
