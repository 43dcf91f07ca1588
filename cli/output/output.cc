#include "cli/output/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "cli/command.h"
#include "cli/output/json.h"
#include "cli/output/text.h"

namespace racehive {
namespace {

bool IsStandardOutput(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

absl::Status CheckDestination(const std::string& path) {
  if (path.empty() || IsStandardOutput(path)) return absl::OkStatus();
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    return absl::InvalidArgumentError(absl::StrCat("cannot write ", path, ": it is a folder"));
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (folder.empty() || std::filesystem::is_directory(folder, ignored)) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("cannot write ", path, ": its folder does not exist"));
}

absl::Status Write(const std::string& path, const std::string& contents) {
  if (!IsStandardOutput(path)) return WriteFile(path, contents);
  if (std::cout << contents << std::flush) return absl::OkStatus();
  return absl::DataLossError("cannot write to standard output");
}

void PrintText(const Report& report, const OutputOptions& options) {
  const bool taken = IsStandardOutput(options.json);
  const bool colour =
      isatty(taken ? STDERR_FILENO : STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  (taken ? std::cerr : std::cout) << FormatText(report, options, colour) << std::flush;
}

int ExitStatus(const Report& report, const OutputOptions& options) {
  if (std::ranges::count(report.candidates(), TRUE_RACE, &CandidateReport::verdict) != 0) {
    return kExitRaces;
  }
  const bool failed = report.failed_executions() > report.forced_failures();
  return failed && options.kind == ReportKind::kLocalRun ? kExitProgramFailed : kExitClean;
}

}  // namespace

void DeclareOutputOptions(CLI::App& app, ReportKind kind, OutputOptions& options) {
  options.kind = kind;
  CLI::App& group = *app.add_option_group("Report");
  group.add_option("--json", options.json, "Write the report as JSON; - is standard output")
      ->type_name("FILE");
  group.add_flag("--all", options.all, "List every candidate with all its sites");
}

absl::Status CheckOutputOptions(const OutputOptions& options) {
  return CheckDestination(options.json);
}

absl::StatusOr<int> DeliverReport(Report report, const OutputOptions& options) {
  PrintText(report, options);
  if (!options.json.empty()) {
    RH_ASSIGN_OR_RETURN(const std::string json, FormatJson(report));
    RH_RETURN_IF_ERROR(Write(options.json, json));
  }
  return ExitStatus(report, options);
}

}  // namespace racehive
