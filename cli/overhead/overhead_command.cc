#include "cli/overhead/overhead_command.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/candidates_path.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "cli/local/run_command.h"
#include "cli/overhead/comparison.h"
#include "nlohmann/json.hpp"

namespace racehive {
namespace {

using Words = std::vector<std::string>;

struct Request {
  std::string baseline;
  std::string candidates = kCandidatesFile;
  Words others;
  pid_t agent = 0;
  std::string json;
  ComparisonOptions comparison;
};

// `start` in place of the program's name.
Words WithArguments(Words start, const Words& command) {
  start.insert(start.end(), command.begin() + 1, command.end());
  return start;
}

absl::StatusOr<Contender> ParseOther(const std::string& text, const Words& command) {
  const size_t equals = text.find('=');
  Words start =
      equals == std::string::npos ? Words() : CLI::detail::split_up(text.substr(equals + 1));
  CLI::detail::remove_quotes(start);
  if (equals == 0 || start.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--also takes NAME=COMMAND, and not '", text, "'"));
  }
  return Contender{.name = text.substr(0, equals),
                   .command = WithArguments(std::move(start), command),
                   .may_fail = true};
}

absl::StatusOr<std::unique_ptr<MeasuredAgent>> FindAgent(const Request& request) {
  if (request.agent != 0) return MeasuredAgent::Resident(request.agent);
  RH_ASSIGN_OR_RETURN(CandidateList list, LoadCandidates(request.candidates));
  return MeasuredAgent::Local(std::move(list));
}

std::string FormatRatio(const Ratio& ratio) {
  if (ratio.mean >= 1.5) {
    return absl::StrFormat("%.2fx (%.2f to %.2f)", ratio.mean, ratio.low, ratio.high);
  }
  return absl::StrFormat("%+.1f%% (%+.1f to %+.1f)", 100 * (ratio.mean - 1), 100 * (ratio.low - 1),
                         100 * (ratio.high - 1));
}

void PrintTable(const std::vector<Costs>& table, int rounds) {
  for (size_t i = 0; i < table.front().measures.size(); ++i) {
    absl::PrintF("%s\n", table.front().measures[i].name);
    for (const Costs& costs : table) {
      const Measure& measure = costs.measures[i];
      absl::PrintF("  %-12s %10.4g%s\n", costs.name, measure.median,
                   &costs == &table.front() ? "" : "  " + FormatRatio(measure.to_baseline));
    }
  }
  absl::PrintF("Medians of %d rounds, then mean ratios to plain with 95%% confidence intervals.\n",
               rounds);
}

std::string ToJson(const std::vector<Costs>& table) {
  nlohmann::ordered_json json;
  for (const Costs& costs : table) {
    for (const auto& [name, median, ratio] : costs.measures) {
      json[costs.name][name] = {
          {"median", median}, {"ratio", ratio.mean}, {"low", ratio.low}, {"high", ratio.high}};
    }
  }
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

absl::StatusOr<int> MeasureOverhead(const Request& request, const Words& command) {
  if (command.empty()) {
    return absl::InvalidArgumentError("name the instrumented program and its arguments after --");
  }
  RH_ASSIGN_OR_RETURN(const std::unique_ptr<MeasuredAgent> agent, FindAgent(request));
  std::vector<Contender> contenders = {
      {.name = "plain", .command = WithArguments({request.baseline}, command)},
      {.name = "no agent", .command = command},
      {.name = "agent", .command = command, .agent = agent.get()}};
  for (const std::string& other : request.others) {
    RH_ASSIGN_OR_RETURN(Contender contender, ParseOther(other, command));
    contenders.push_back(std::move(contender));
  }
  RH_ASSIGN_OR_RETURN(const std::vector<Costs> table, Compare(contenders, request.comparison));
  if (request.json == "-") {
    absl::PrintF("%s", ToJson(table));
    return kExitClean;
  }
  PrintTable(table, request.comparison.rounds);
  if (!request.json.empty()) RH_RETURN_IF_ERROR(WriteFile(request.json, ToJson(table)));
  return kExitClean;
}

}  // namespace

Action DeclareOverhead(CLI::App& app) {
  constexpr int kMostRounds = 100'000;
  app.description(
      "Measures what an instrumented program costs over its plain build, with no agent and with "
      "one "
      "at the default budget. The agent's own CPU time counts.");
  app.usage("Usage: racehive overhead --baseline PLAIN [OPTIONS] -- INSTRUMENTED [ARGUMENTS]");
  auto request = std::make_shared<Request>();
  app.add_option("--baseline", request->baseline, "The plain build. It gets the same arguments")
      ->type_name("PROGRAM")
      ->required();
  app.add_option("--rounds", request->comparison.rounds, "How often each build is run")
      ->type_name("N")
      ->check(CLI::Range(kFewestPairs, kMostRounds).description(""))
      ->capture_default_str();
  app.add_option("--warm-up", request->comparison.warm_up, "Earlier rounds that do not count")
      ->type_name("N")
      ->check(CLI::Range(0, kMostRounds).description(""))
      ->capture_default_str();
  app.add_option("--input", request->comparison.input, "The standard input of every run")
      ->type_name("FILE");
  app.add_option("--figure", request->comparison.figure,
                 "Also compare the number that the program prints after this word")
      ->type_name("WORD");
  app.add_option("--also", request->others, "Also measure this command, with the same arguments")
      ->type_name("NAME=COMMAND")
      ->allow_extra_args(false);
  app.add_option("--agent", request->agent,
                 "Measure under this running `racehive agent`, and not under a built-in one")
      ->type_name("PID")
      ->check(CLI::PositiveNumber.description(""));
  app.add_option("--candidates", request->candidates,
                 "The file that the program was built with, or `all`")
      ->type_name("FILE")
      ->envname(kCandidatesVariable)
      ->capture_default_str();
  app.add_option("--json", request->json,
                 "Write the figures here too, or with - only to the output")
      ->type_name("FILE");
  return [request](const Words& command) { return MeasureOverhead(*request, command); };
}

}  // namespace racehive
