#include "cli/output/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "cli/command.h"
#include "cli/output/baseline.h"
#include "cli/output/findings.h"
#include "cli/output/json.h"
#include "cli/output/junit.h"
#include "cli/output/sarif.h"
#include "cli/output/suppressions.h"
#include "cli/output/text.h"

namespace racehive {
namespace {

bool IsStandardOutput(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

bool SameFile(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return one == other || std::filesystem::equivalent(one, other, ignored);
}

absl::Status CheckDestination(const std::string& path) {
  if (IsStandardOutput(path)) return absl::OkStatus();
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

std::array<std::string, 3> Destinations(const OutputOptions& options) {
  return {options.json, options.sarif, options.junit};
}

// What decides which findings count.
struct Policy {
  Suppressions suppressions;
  Baseline baseline;
};

absl::StatusOr<Policy> LoadPolicy(const OutputOptions& options) {
  Policy policy;
  for (const std::string& file : options.suppressions) {
    RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    RH_RETURN_IF_ERROR(policy.suppressions.Parse(file, text));
  }
  if (!options.baseline.empty()) {
    RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(options.baseline));
    RH_ASSIGN_OR_RETURN(policy.baseline, Baseline::Parse(options.baseline, text));
  }
  return policy;
}

void PrintText(const Report& report, const OutputOptions& options) {
  const bool taken = TakesStandardOutput(options);
  const bool colour =
      isatty(taken ? STDERR_FILENO : STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  (taken ? std::cerr : std::cout) << FormatText(report, options, colour) << std::flush;
}

int ExitStatus(const Report& report, const OutputOptions& options) {
  const auto fails = [&](const Finding& finding) { return Fails(finding, options); };
  if (std::ranges::any_of(ListFindings(report), fails)) return kExitRaces;
  return ProgramFailed(report, options) ? kExitProgramFailed : kExitClean;
}

}  // namespace

void DeclareOutputOptions(CLI::App& app, ReportKind kind, OutputOptions& options) {
  options.kind = kind;
  CLI::App& group = *app.add_option_group("Report");
  const auto add_file = [&](const char* name, auto& value, const char* help) {
    return group.add_option(name, value, help)->type_name("FILE")->allow_extra_args(false);
  };
  add_file("--json", options.json, "Write the report as JSON; - is standard output");
  add_file("--sarif", options.sarif, "Write the findings as SARIF 2.1.0");
  add_file("--junit", options.junit, "Write the findings as JUnit XML");
  add_file("--baseline", options.baseline, "Fail only on findings that this file does not hold");
  add_file("--suppressions", options.suppressions, "A ThreadSanitizer suppression file");
  std::vector<std::string> optional_rules;
  for (const Rule& rule : kRules) {
    if (!rule.proven) optional_rules.emplace_back(rule.id);
  }
  group.add_option("--fail-on", options.fail_on, "Also fail on these, though they are not proven")
      ->type_name("KIND")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(optional_rules));
  group
      .add_option("--min-score", options.min_score, "The score from which a candidate is a finding")
      ->type_name("SCORE")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  group.add_flag("--all", options.all, "List every candidate, known race and stack frame");
}

absl::Status CheckOutputOptions(const OutputOptions& options) {
  std::vector<std::string> files = options.suppressions;
  files.push_back(options.baseline);
  for (const std::string& path : Destinations(options)) {
    if (path.empty()) continue;
    RH_RETURN_IF_ERROR(CheckDestination(path));
    if (std::ranges::any_of(files, [&](const std::string& file) { return SameFile(file, path); })) {
      return absl::InvalidArgumentError(absl::StrCat("two options name the same file, ", path));
    }
    files.push_back(path);
  }
  return LoadPolicy(options).status();
}

bool TakesStandardOutput(const OutputOptions& options) {
  return std::ranges::any_of(Destinations(options), IsStandardOutput);
}

std::optional<int> OnlyListsTheBest(const OutputOptions& options) {
  const bool plain = options.json.empty() && options.sarif.empty() && options.junit.empty() &&
                     options.baseline.empty() && options.suppressions.empty() &&
                     options.fail_on.empty() && !options.all;
  return plain ? std::optional(kListedCandidates) : std::nullopt;
}

absl::StatusOr<int> DeliverReport(Report report, const OutputOptions& options) {
  RH_ASSIGN_OR_RETURN(const Policy policy, LoadPolicy(options));
  MarkUnprovenFindings(options, report);
  policy.suppressions.Apply(report);
  policy.baseline.Apply(report);

  PrintText(report, options);
  if (!options.json.empty()) {
    RH_ASSIGN_OR_RETURN(const std::string json, FormatJson(report));
    RH_RETURN_IF_ERROR(Write(options.json, json));
  }
  if (!options.sarif.empty())
    RH_RETURN_IF_ERROR(Write(options.sarif, FormatSarif(report, options)));
  if (!options.junit.empty())
    RH_RETURN_IF_ERROR(Write(options.junit, FormatJunit(report, options)));
  return ExitStatus(report, options);
}

}  // namespace racehive
