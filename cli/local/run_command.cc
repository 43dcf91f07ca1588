#include "cli/local/run_command.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/candidates_path.h"
#include "base/status_macros.h"
#include "cli/local/replay.h"
#include "cli/output/output.h"
#include "hive/core/report_words.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {

void AddDuration(CLI::App& app, const char* name, const char* description, absl::Duration longest,
                 std::optional<absl::Duration>& value) {
  const auto parse = [name, longest, &value](const std::string& text) {
    absl::Duration parsed;
    if (!absl::ParseDuration(text, &parsed) || parsed <= absl::ZeroDuration() || parsed > longest) {
      throw CLI::ValidationError(
          name, absl::StrCat("'", text, "' is not a time such as 500ms or 2s, of at most ",
                             absl::FormatDuration(longest)));
    }
    value = parsed;
  };
  app.add_option_function<std::string>(name, parse, description)->type_name("TIME");
}

absl::StatusOr<CandidateList> LoadCandidates(const std::string& name) {
  if (name != kAllCandidates) return ReadCandidates(name);
  CandidateList list;
  list.set_build_id(kAllSitesBuild);
  return list;
}

void DeclareRunOptions(CLI::App& app, RunRequest& request) {
  app.add_option("--runs", request.run.runs, "The most times that the program is started")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str();
  AddDuration(app, "--max-pause", "The longest that a thread is held back [200ms]",
              absl::Seconds(10), request.run.max_pause);
  AddDuration(app, "--timeout", "End an execution as hung after this long", absl::Hours(1000),
              request.run.timeout);
  app.add_flag("--show-output", request.run.show_output,
               "Show the output of every execution, and not only of the first and of failures");
  app.add_option("--replay", request.replay, "Force this race again, in its harmful order if any")
      ->type_name("RACE_ID");
  DeclareOutputOptions(app, ReportKind::kLocalRun, request.output);
}

absl::StatusOr<int> RunAndReport(const RunRequest& request) {
  RH_ASSIGN_OR_RETURN(CandidateList list, LoadCandidates(request.candidates));
  RunOptions options = request.run;
  options.hide_output = TakesStandardOutput(request.output);
  RH_ASSIGN_OR_RETURN(const std::unique_ptr<LocalRun> run,
                      LocalRun::Create(std::move(list), options));
  if (request.replay.empty()) {
    RH_RETURN_IF_ERROR(Validate(*run));
    RememberRaces(*run);
  } else {
    RH_RETURN_IF_ERROR(Replay(*run, request.replay));
  }
  return DeliverReport(run->MakeReport(), request.output);
}

std::string QuoteCommand(const std::vector<std::string>& words) {
  return absl::StrJoin(words, " ", [](std::string* text, const std::string& word) {
    text->append(racehive::words::ShellWord(word));
  });
}

Action DeclareRun(CLI::App& app) {
  app.description(
      "Runs a command several times, steers every instrumented process under it, and reports the "
      "races that this proves.");
  app.usage("Usage: racehive run [OPTIONS] -- COMMAND [ARGUMENTS]");
  app.footer("Examples: racehive run -- ./server --flag\n          racehive run -- ctest");
  auto request = std::make_shared<RunRequest>(RunRequest{.candidates = kCandidatesFile});
  app.add_option("--candidates", request->candidates,
                 "The file that the program was built with, or `all`")
      ->type_name("FILE")
      ->envname(kCandidatesVariable)
      ->capture_default_str();
  DeclareRunOptions(app, *request);
  return [request](const std::vector<std::string>& command) -> absl::StatusOr<int> {
    if (command.empty()) {
      return absl::InvalidArgumentError("name the command, as in racehive run -- ./server");
    }
    RH_RETURN_IF_ERROR(CheckOutputOptions(request->output));
    request->run.command = command;
    std::vector<std::string> words;
    if (request->candidates != kCandidatesFile) words = {"--candidates", request->candidates};
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    request->output.replay = absl::StrCat("racehive run --replay {id} ", QuoteCommand(words));
    return RunAndReport(*request);
  };
}

}  // namespace racehive
