#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "cli/agent/modes.h"
#include "cli/agent/status.h"
#include "cli/command.h"
#include "cli/hive_options.h"

namespace racehive {
namespace {

struct Options {
  HiveOptions hive;
  std::string steering = "gentle";
  std::string budget = absl::StrCat(100 * Budget().share, "%");
  bool all_reports = false;
};

absl::StatusOr<AgentOptions> Resolve(const Options& options) {
  AgentOptions agent;
  double percent = 0;
  if (!absl::SimpleAtod(absl::StripSuffix(absl::StripAsciiWhitespace(options.budget), "%"),
                        &percent) ||
      !(percent > 0 && percent <= 100)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--budget is a percentage above 0 and up to 100, and not '", options.budget, "'"));
  }
  agent.budget_share = percent / 100;
  if (!Steering_Parse("STEERING_" + absl::AsciiStrToUpper(options.steering), &agent.steering)) {
    return absl::InvalidArgumentError("--steering is off, gentle or full");
  }
  RH_ASSIGN_OR_RETURN(agent.hive, ResolveHiveAccess(options.hive));
  return agent;
}

Action DeclareAgent(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  app.description(
      "Take part as a tester. With `-- PROGRAM ARGUMENTS`, run that once, keeping its output and "
      "exit status. Without, stay running and serve every instrumented program of this user.");
  app.add_option("--steering", options->steering,
                 "off: only watch. gentle: pauses of up to 20 ms. full: up to 200 ms, and orders "
                 "that may crash the program")
      ->type_name("LEVEL")
      ->capture_default_str();
  app.add_option("--budget", options->budget, "The share of the programs' CPU time to spend")
      ->type_name("PERCENT")
      ->capture_default_str();
  DeclareHiveOptions(app, options->hive);
  app.require_subcommand(0, 1);
  CLI::App* status = app.add_subcommand("status", "Show what the agent did, and what it sent");
  status->add_flag("--all", options->all_reports, "Show every report that is kept");
  CLI::App* flush = app.add_subcommand("flush", "Send the reports that wait, and exit");
  flush->fallthrough();
  return [=](const std::vector<std::string>& command) -> absl::StatusOr<int> {
    if (status->parsed()) return PrintStatus(options->all_reports);
    RH_ASSIGN_OR_RETURN(AgentOptions agent, Resolve(*options));
    if (flush->parsed()) return Flush(agent);
    return command.empty() ? RunDaemon(std::move(agent)) : RunWrapper(agent, command);
  };
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  return racehive::RunCommand({{"agent", racehive::DeclareAgent}}, argc, argv);
}
