#include "cli/local/local_run.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "agent/pacer.h"
#include "base/status_macros.h"
#include "cli/local/all_sites.h"
#include "cli/symbols/read_symbols.h"
#include "hive/core/planner.h"
#include "hive/core/report.h"
#include "hive/core/tally.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

constexpr int kMostSteered = 256;
constexpr int kMostSteeredWhileRunning = 4;
constexpr absl::Duration kLongestTrial = absl::Seconds(10);
constexpr int kUnsampledEvery = 6;
constexpr absl::Duration kQuickExecution = absl::Seconds(3);
constexpr size_t kShownOutput = 2000;
// A program that nobody has disturbed may be waiting for a timer or a signal.
constexpr absl::Duration kStuckUnsteered = absl::Seconds(30);

// How often it is worth seeing every access, given how long that made an execution.
std::optional<int> UnsampledEvery(absl::Duration sampled, absl::Duration unsampled) {
  if (unsampled < 2 * sampled) return 1;
  if (unsampled < kQuickExecution) return kUnsampledEvery;
  return std::nullopt;
}

bool Steers(const Assignment& assignment) {
  return absl::c_any_of(assignment.tasks(),
                        [](const Task& task) { return task.pauses_size() > 0; });
}

std::string Describe(const ExecutionResult& result) {
  if (result.exit.kind == EXIT_HANG) return "hung, and was ended";
  if (WIFEXITED(result.wait_status)) {
    return absl::StrCat("exited with status ", WEXITSTATUS(result.wait_status));
  }
  return absl::StrCat("died of a signal: ", strsignal(WTERMSIG(result.wait_status)));
}

void ShowEndOf(const std::filesystem::path& output) {
  const std::string text = ReadFile(output).value_or("");
  const size_t start =
      text.size() <= kShownOutput ? 0 : text.find('\n', text.size() - kShownOutput) + 1;
  absl::FPrintF(stderr, "%s",
                text.substr(std::max(start, text.size() - std::min(text.size(), kShownOutput))));
}

}  // namespace

LocalRun::LocalRun(CandidateList list, RunOptions options, std::unique_ptr<Session> session,
                   TemporaryFolder folder)
    : options_(std::move(options)),
      session_(std::move(session)),
      folder_(std::move(folder)),
      input_start_(lseek(STDIN_FILENO, 0, SEEK_CUR)),
      build_(std::make_unique<BuildIndex>(std::move(list))) {}

absl::StatusOr<std::unique_ptr<LocalRun>> LocalRun::Create(CandidateList list, RunOptions options) {
  RH_ASSIGN_OR_RETURN(auto session, Session::Create({.steering = STEERING_FULL}));
  RH_ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  return std::unique_ptr<LocalRun>(
      new LocalRun(std::move(list), std::move(options), std::move(session), std::move(folder)));
}

ExecutionOptions LocalRun::OptionsFor(const Assignment& assignment) const {
  ExecutionOptions execution = {.command = options_.command, .kill_after = options_.timeout};
  if (options_.hide_output || !(options_.show_output || attended_ || executions_ == 0)) {
    execution.output = folder_.path() / "output";
  }
  if (!Steers(assignment)) {
    execution.kill_if_stuck_for = kStuckUnsteered;
  } else if (attended_) {
    execution.kill_if_stuck_for = absl::Seconds(3);
  } else {
    // A wait for a timer or a signal is no longer than a whole undisturbed execution.
    execution.kill_if_stuck_for =
        std::min(longest_unsteered_ + absl::Milliseconds(300), kStuckUnsteered);
    // Pauses add at most two seconds and as much again as the program takes.
    if (!execution.kill_after) {
      execution.kill_after = 10 * longest_unsteered_ + absl::Seconds(10) +
                             4 * options_.max_pause.value_or(absl::ZeroDuration());
    }
  }
  return execution;
}

absl::Status LocalRun::CheckInstrumented(const std::vector<SeenModule>& modules) const {
  const auto ours = [&](const SeenModule& seen) {
    return seen.build_id == build_->list().build_id();
  };
  if (absl::c_any_of(modules, ours)) return absl::OkStatus();
  if (modules.empty()) {
    return absl::FailedPreconditionError(absl::StrCat("no instrumented program ran under ",
                                                      options_.command[0],
                                                      "; make one with racehive build"));
  }
  return absl::FailedPreconditionError(absl::StrCat(
      modules[0].path.string(),
      modules[0].build_id == kAllSitesBuild
          ? " was built with no analysis; pass --candidates all"
          : " was built with other candidates; name them with --candidates, or build it again"));
}

absl::Status LocalRun::Absorb(std::vector<Evidence> reports) {
  for (Evidence& evidence : reports) {
    if (evidence.build_id() != build_->list().build_id()) continue;
    if (evidence.build_id() == kAllSitesBuild) {
      build_ = std::make_unique<BuildIndex>(AddPairsAsCandidates(build_->list(), evidence));
    }
    RH_RETURN_IF_ERROR(CheckEvidence(*build_, evidence));
    steered_ |= evidence.steered();
    evidence.set_steered(steered_);
    AddEvidence(*build_, evidence, {.tester = 1, .received = absl::Now()}, tally_);
  }
  return absl::OkStatus();
}

absl::Status LocalRun::Add(std::vector<Evidence> reports, const std::vector<SeenModule>& modules,
                           bool failed) {
  ++executions_;
  failures_ += failed ? 1 : 0;
  for (const SeenModule& seen : modules) modules_[seen.module] = seen;
  RH_RETURN_IF_ERROR(Absorb(std::move(reports)));
  return CheckInstrumented(modules);
}

Assignment LocalRun::Plan(Steering steering, int most_steered) const {
  absl::BitGen random;
  return Planner(*build_, tally_, kOneMachineRules)
      .Plan({.steering = steering,
             .seed = absl::Uniform<uint64_t>(random),
             .max_tasks = std::numeric_limits<int>::max(),
             .max_steered = most_steered,
             .budgeted = false,
             .max_pause_micros = static_cast<uint32_t>(
                 absl::ToInt64Microseconds(options_.max_pause.value_or(absl::ZeroDuration()))),
             .pause_micros = static_cast<uint64_t>(
                 absl::ToInt64Microseconds(LocalPauseAllowance(longest_unsteered_)))});
}

void LocalRun::Assign(Assignment assignment) {
  assignment.set_every_site(build_->list().build_id() == kAllSitesBuild);
  // One execution must give every violation, and sampling would miss some.
  if (options_.runs == 1 &&
      std::ranges::any_of(build_->list().candidates(), &Candidate::confined)) {
    assignment.set_unsampled(true);
  }
  session_->Assign({std::move(assignment)});
}

absl::StatusOr<ExecutionResult> LocalRun::Execute(Assignment assignment,
                                                  std::optional<absl::Duration> replan) {
  ExecutionOptions execution = OptionsFor(assignment);
  absl::Status absorbed;
  if (replan) {
    execution.on_tick = [&, start = absl::Now()] {
      const absl::Duration elapsed = absl::Now() - start;
      if (elapsed < *replan) return;
      *replan = elapsed + std::min(elapsed, kLongestTrial);
      absorbed.Update(Absorb(session_->Collect()));
      // A crash could not be laid to an order that an earlier trial forced, so none is forced.
      Assign(Plan(STEERING_GENTLE, kMostSteeredWhileRunning));
    };
  }
  if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
  steered_ = false;
  Assign(std::move(assignment));
  RH_ASSIGN_OR_RETURN(const ExecutionResult result, racehive::Execute(execution, *session_));
  RH_RETURN_IF_ERROR(absorbed);
  std::vector<Evidence> reports = session_->Collect(result.exit);
  const bool failed = result.exit.kind != EXIT_CLEAN && result.interrupted_by == 0;
  RH_RETURN_IF_ERROR(Add(std::move(reports), session_->modules(), failed));
  if (!steered_) longest_unsteered_ = std::max(longest_unsteered_, result.elapsed);
  if (failed) {
    if (!execution.output.empty()) ShowEndOf(execution.output);
    absl::FPrintF(stderr, "racehive: execution %d %s\n", executions_, Describe(result));
  }
  return result;
}

std::vector<SymbolTable> LocalRun::ReadSymbols() const {
  std::vector<SymbolTable> tables;
  const bool any_race = absl::c_any_of(
      tally_.candidates(), [](const auto& entry) { return entry.second.races_size() > 0; });
  if (!any_race) return tables;
  for (const auto& [id, seen] : modules_) {
    // A test script may have removed its program. Its races then have sites but no stacks.
    if (absl::StatusOr<SymbolTable> table = ReadSymbolsOf(seen.path); table.ok()) {
      tables.push_back(*std::move(table));
    }
  }
  return tables;
}

Report LocalRun::MakeReport() {
  std::vector<SymbolTable> symbols = ReadSymbols();
  if (build_->list().build_id() == kAllSitesBuild) {
    build_ = std::make_unique<BuildIndex>(DescribeRacingPairs(tally_, symbols));
  }
  Report report = Reporter(*build_, std::move(symbols)).MakeReport(tally_, kOneMachineRules);
  // An execution in which no instrumented program ran has left no evidence.
  report.set_executions(executions_);
  report.set_failed_executions(failures_);
  return report;
}

absl::Status Validate(LocalRun& run) {
  const RunOptions& options = run.options();
  absl::Duration first_elapsed;
  int unsampled_every = options.runs;
  for (int execution = 0; execution < options.runs; ++execution) {
    // The first two only watch: they direct the steering, and are its control group. The first
    // samples, so that it shows the program at its usual speed.
    const int watching = options.runs > 3 ? 2 : 1;
    Assignment assignment =
        run.Plan(execution < watching ? STEERING_OFF : STEERING_FULL, kMostSteered);
    // One access among millions is seen only unsampled, and one schedule may hide its race.
    const bool unsampled = (options.runs > 1 && execution == watching - 1) ||
                           (execution >= watching && execution % unsampled_every == 0);
    assignment.set_unsampled(unsampled);
    // A server may never be started a second time.
    std::optional<absl::Duration> replan;
    if (execution == 0 && !assignment.unsampled()) {
      replan = options.runs == 1 ? absl::Milliseconds(100) : kLongestTrial;
    }
    RH_ASSIGN_OR_RETURN(const ExecutionResult result, run.Execute(std::move(assignment), replan));
    if (execution == 0) first_elapsed = result.elapsed;
    if (unsampled && execution < watching) {
      unsampled_every = UnsampledEvery(first_elapsed, result.elapsed).value_or(options.runs);
    }
    const bool nothing_to_test =
        run.build().list().candidates().empty() && run.build().list().build_id() != kAllSitesBuild;
    if (result.interrupted_by != 0 || nothing_to_test) break;
  }
  return absl::OkStatus();
}

}  // namespace racehive
