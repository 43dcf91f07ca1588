#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/sim/seed.h"
#include "base/candidates_path.h"
#include "base/status_macros.h"
#include "cli/command.h"
#include "cli/local/run_command.h"
#include "cli/output/output.h"
#include "cli/sim/simulation.h"
#include "cli/sim/trace.h"

namespace racehive::sim {
namespace {

struct Options {
  Request request;
  std::string candidates;
  std::string seed;
  std::string schedule;
  std::vector<std::string> faults;
  std::optional<absl::Duration> max_pause;
  OutputOptions output;
};

const std::map<std::string, uint32_t>& FaultNames() {
  static const std::map<std::string, uint32_t> kNames = {
      {"io", kIoError},
      {"short", kShortTransfer},
      {"drop", kDroppedConnection},
      {"clock", kClockJump},
      {"all", kIoError | kShortTransfer | kDroppedConnection | kClockJump}};
  return kNames;
}

absl::StatusOr<Trace> ReadTrace(const std::string& file) {
  RH_ASSIGN_OR_RETURN(const std::string json, ReadFile(file));
  return ParseTrace(file, json);
}

std::string ReplayOptions(const Options& options) {
  const Conditions& conditions = options.request.conditions;
  std::vector<std::string> words;
  const auto add = [&](const char* name, const std::string& value) {
    words.insert(words.end(), {name, value});
  };
  if (!options.candidates.empty()) add("--candidates", options.candidates);
  if (!options.faults.empty()) add("--faults", absl::StrJoin(options.faults, ","));
  if (options.max_pause) add("--max-pause", absl::FormatDuration(*options.max_pause));
  if (conditions.timeout) add("--timeout", absl::FormatDuration(*conditions.timeout));
  if (conditions.real_files) words.emplace_back("--real-files");
  return words.empty() ? "" : QuoteCommand(words) + " ";
}

absl::Status CompleteRequest(Options& options, const std::vector<std::string>& command) {
  Request& request = options.request;
  Conditions& conditions = request.conditions;
  if (command.empty()) {
    return absl::InvalidArgumentError("name the command, as in racehive sim -- ./bank");
  }
  conditions.command = command;
  conditions.max_pause = options.max_pause.value_or(conditions.max_pause);
  for (const std::string& name : options.faults) conditions.faults |= FaultNames().at(name);
  if (!options.seed.empty() && !absl::SimpleAtoi(options.seed, &request.seed.emplace())) {
    return absl::InvalidArgumentError(absl::StrCat("--seed: '", options.seed, "' is not a seed"));
  }
  if (!options.schedule.empty()) {
    RH_ASSIGN_OR_RETURN(Trace trace, ReadTrace(options.schedule));
    request.seed = trace.seed;
    request.script = std::move(trace.script);
    request.script_file = options.schedule;
    conditions.faults = trace.faults;
    conditions.max_pause = absl::Nanoseconds(trace.max_pause_nanos);
  }
  // Before a long search, and not after it.
  const std::filesystem::path folder = std::filesystem::path("./") / request.trace / "..";
  if (!request.trace.empty() && access(folder.lexically_normal().c_str(), W_OK) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", request.trace));
  }
  const OutputOptions& output = options.output;
  request.hide_output = TakesStandardOutput(output);
  request.replay_options = ReplayOptions(options);
  request.quoted_command = QuoteCommand(command);
  return CheckOutputOptions(output);
}

absl::StatusOr<int> Sim(Options& options, const std::vector<std::string>& command) {
  RH_RETURN_IF_ERROR(CompleteRequest(options, command));
  const char* usual = access(kCandidatesFile, F_OK) == 0 ? kCandidatesFile : kAllCandidates;
  RH_ASSIGN_OR_RETURN(const CandidateList list,
                      LoadCandidates(options.candidates.empty() ? usual : options.candidates));
  RH_ASSIGN_OR_RETURN(Findings findings, Simulate(options.request, list));
  options.output.replay.clear();
  RH_ASSIGN_OR_RETURN(const int status, DeliverReport(std::move(findings.report), options.output));
  std::fputs(("\n" + findings.text).c_str(), options.request.hide_output ? stderr : stdout);
  return status == kExitClean && Interruption() != 0 ? 128 + Interruption() : status;
}

Action DeclareSim(CLI::App& app) {
  app.description(
      "Runs an instrumented program one thread at a time, in an order that a seed picks, until a "
      "seed makes it fail.");
  app.usage("Usage: racehive sim [OPTIONS] -- COMMAND [ARGUMENTS]");
  app.footer(
      "Examples: racehive sim --seeds 1000 --trace bank.json -- ./bank\n"
      "          racehive sim --seed 3 -- gdb ./bank");
  auto options = std::make_shared<Options>();
  Request& request = options->request;
  request.jobs = std::max(std::thread::hardware_concurrency(), 1U);
  CLI::Option* seeds = app.add_option("--seeds", request.seeds, "The most seeds to try")
                           ->type_name("N")
                           ->check(CLI::Range(1U, kMostSeeds).description(""))
                           ->capture_default_str();
  CLI::Option* seed =
      app.add_option("--seed", options->seed, "Run this one seed, with your terminal")
          ->type_name("S")
          ->excludes(seeds);
  app.add_option("--trace", request.trace, "Write the failing run, shrunk, as JSON for Perfetto")
      ->type_name("FILE");
  CLI::Option* faults = app.add_option("--faults", options->faults, "Let seeds cause these faults")
                            ->type_name("KINDS")
                            ->delimiter(',')
                            ->allow_extra_args(false)
                            ->check(CLI::IsMember(FaultNames()));
  app.add_option("--schedule", options->schedule, "Run the shrunk schedule that a trace holds")
      ->type_name("TRACE")
      ->excludes(seeds, seed, faults);
  app.add_flag("--real-files", request.conditions.real_files,
               "Let the program write real files, and run one seed at a time");
  AddDuration(app, "--max-pause", "How long threads may lag behind one that sleeps [200ms]",
              absl::Hours(1000), options->max_pause);
  AddDuration(app, "--timeout", "Fail a seed after this much real time [1m; none with --seed]",
              absl::Hours(1000), request.conditions.timeout);
  app.add_option("-j,--jobs", request.jobs, "Seeds to run at once (default: one a processor)")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  app.add_option("--candidates", options->candidates,
                 "The file that the program was built with, or `all` [racehive.candidates if it is "
                 "here, else all]")
      ->type_name("FILE")
      ->envname(kCandidatesVariable);
  DeclareOutputOptions(app, ReportKind::kLocalRun, options->output);
  return [options](const std::vector<std::string>& command) { return Sim(*options, command); };
}

Action DeclareTrace(CLI::App& app) {
  app.description("Draws a trace from racehive sim, with one column for each thread.");
  app.usage("Usage: racehive trace [--html PAGE] FILE");
  struct Files {
    std::string trace;
    std::string html;
  };
  auto files = std::make_shared<Files>();
  app.add_option("FILE", files->trace, "What racehive sim --trace wrote")
      ->type_name("")
      ->required();
  app.add_option("--html", files->html, "Write one HTML page instead")->type_name("PAGE");
  return [files](const std::vector<std::string>&) -> absl::StatusOr<int> {
    RH_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(files->trace));
    if (std::error_code error; std::filesystem::equivalent(files->trace, files->html, error)) {
      return absl::InvalidArgumentError("--html names the trace itself");
    }
    if (!files->html.empty()) {
      RH_RETURN_IF_ERROR(WriteFile(files->html, DrawHtml(trace)));
      return kExitClean;
    }
    winsize window = {};
    const bool terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    const bool colour = terminal && std::getenv("NO_COLOR") == nullptr;
    std::fputs(DrawText(trace, window.ws_col != 0 ? window.ws_col : 100, colour).c_str(), stdout);
    return kExitClean;
  };
}

}  // namespace
}  // namespace racehive::sim

int main(int argc, char** argv) {
  return racehive::RunCommand(
      {{"sim", racehive::sim::DeclareSim}, {"trace", racehive::sim::DeclareTrace}}, argc, argv);
}
