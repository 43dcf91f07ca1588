#include "cli/overhead/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

// Exit statuses from here up mean that the command did not start, or died of a signal.
constexpr int kFirstAbnormalStatus = 126;

absl::StatusOr<double> FindFigure(std::string_view output, const std::string& word) {
  const std::vector<std::string_view> words =
      absl::StrSplit(output, absl::ByAnyChar(" \t\r\n:="), absl::SkipEmpty());
  for (size_t i = words.size(); i > 1; --i) {
    double figure = 0;
    if (words[i - 2] == word && absl::SimpleAtod(words[i - 1], &figure) && std::isnormal(figure) &&
        figure > 0) {
      return figure;
    }
  }
  return absl::NotFoundError(
      absl::StrCat("the program printed no positive number after '", word, "'"));
}

std::string_view LastLine(std::string_view text) {
  constexpr size_t kLongest = 200;
  text = absl::StripTrailingAsciiWhitespace(text);
  return text.substr(text.rfind('\n') + 1, kLongest);
}

// In the order of `MeasureNames`.
absl::StatusOr<std::vector<double>> RunOnce(const Contender& contender,
                                            const ComparisonOptions& options,
                                            const std::filesystem::path& scratch) {
  const TimedRunOptions how = {.command = contender.command,
                               .input = options.input,
                               .output = scratch / "output",
                               .control = scratch / "no-agent"};
  RH_ASSIGN_OR_RETURN(const TimedRun run,
                      contender.agent != nullptr ? contender.agent->Serve(how) : RunTimed(how));
  if (run.exit_status >= (contender.may_fail ? kFirstAbnormalStatus : 1)) {
    const std::string output = ReadFile(how.output).value_or("");
    return absl::FailedPreconditionError(
        absl::StrCat(contender.command.front(), " (", contender.name, ") ended with status ",
                     run.exit_status, output.empty() ? "" : ": ", LastLine(output)));
  }
  std::vector<double> values = {absl::ToDoubleSeconds(std::max(run.cpu, absl::Microseconds(1))),
                                absl::ToDoubleSeconds(run.wall), run.memory_mib};
  if (options.figure.empty()) return values;
  RH_ASSIGN_OR_RETURN(const std::string output, ReadFile(how.output));
  RH_ASSIGN_OR_RETURN(const double figure, FindFigure(output, options.figure));
  values.push_back(figure);
  return values;
}

std::vector<std::string> MeasureNames(const ComparisonOptions& options) {
  std::vector<std::string> names = {"cpu_seconds", "wall_seconds", "memory_mib"};
  if (!options.figure.empty()) names.push_back(options.figure);
  return names;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace

absl::StatusOr<std::vector<Costs>> Compare(const std::vector<Contender>& contenders,
                                           const ComparisonOptions& options) {
  RH_ASSIGN_OR_RETURN(const TemporaryFolder scratch, TemporaryFolder::Create());
  const std::vector<std::string> names = MeasureNames(options);
  // By contender, measure and round.
  std::vector samples(contenders.size(), std::vector<std::vector<double>>(names.size()));
  std::vector<size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  absl::BitGen random;
  for (int round = -options.warm_up; round < options.rounds; ++round) {
    for (const size_t turn : order) {
      RH_ASSIGN_OR_RETURN(const std::vector<double> values,
                          RunOnce(contenders[turn], options, scratch.path()));
      if (round < 0) continue;
      for (size_t i = 0; i < values.size(); ++i) samples[turn][i].push_back(values[i]);
    }
    std::ranges::shuffle(order, random);
  }
  std::vector<Costs> table;
  for (size_t turn = 0; turn < contenders.size(); ++turn) {
    Costs& costs = table.emplace_back(Costs{.name = contenders[turn].name});
    for (size_t i = 0; i < names.size(); ++i) {
      costs.measures.push_back(
          {names[i], Median(samples[turn][i]), PairedRatio(samples[turn][i], samples[0][i])});
    }
  }
  return table;
}

}  // namespace racehive
