#include "cli/output/baseline_command.h"

#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/status_macros.h"
#include "cli/output/baseline.h"
#include "cli/output/json.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

struct Options {
  std::vector<std::string> reports;
  std::string baseline;
  bool remove_only = false;
};

absl::StatusOr<int> Update(const Options& options) {
  std::vector<Report> reports;
  for (const std::string& file : options.reports) {
    RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    RH_ASSIGN_OR_RETURN(reports.emplace_back(), ParseJson(file, text));
  }
  Baseline baseline;
  if (std::error_code ignored; std::filesystem::exists(options.baseline, ignored)) {
    RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(options.baseline));
    RH_ASSIGN_OR_RETURN(baseline, Baseline::Parse(options.baseline, text));
  }
  const Baseline::Changes changes = baseline.Update(reports, !options.remove_only);
  RH_RETURN_IF_ERROR(WriteFile(options.baseline, baseline.Format()));
  std::cout << options.baseline << " holds " << words::Count(baseline.size(), "finding") << ": "
            << changes.added << " added, " << changes.removed << " removed.\n";
  return kExitClean;
}

}  // namespace

Action DeclareBaseline(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  app.description("Keeps the file of known races, so that only new ones fail a job.");
  app.require_subcommand(1);
  CLI::App& update = *app.add_subcommand(
      "update", "Add a report's findings, and remove those that are gone or have tested clean");
  update.add_option("--from", options->reports, "What --json wrote; one for each program")
      ->type_name("REPORT.json")
      ->required();
  update.add_option("--baseline", options->baseline, "Created if it is missing")
      ->type_name("FILE")
      ->required();
  update.add_flag("--remove-only", options->remove_only, "Accept nothing new");
  return [options](const std::vector<std::string>&) { return Update(*options); };
}

}  // namespace racehive
