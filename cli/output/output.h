// How `check`, `analyze`, `run` and `report` end: the options that they share, the files that
// those ask for, the text on the terminal and the exit status.
#pragma once

#include <optional>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

// `options` must outlive the parsing of `app`.
void DeclareOutputOptions(CLI::App& app, ReportKind kind, OutputOptions& options);

// Finds a bad baseline or a missing folder before a long run, and not after it.
absl::Status CheckOutputOptions(const OutputOptions& options);

// Whether one of the files is standard output, which must then hold nothing else.
bool TakesStandardOutput(const OutputOptions& options);

// Whether all that the report of an analysis shows is its spin flags and its best few candidates.
// Empty if not, and otherwise how many.
std::optional<int> OnlyListsTheBest(const OutputOptions& options);

// Prints the report, writes its files, and returns the command's exit status.
absl::StatusOr<int> DeliverReport(Report report, const OutputOptions& options);

}  // namespace racehive
