#include "cli/sim/simulation.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/fingerprint.h"
#include "base/status_macros.h"
#include "base/utf8.h"
#include "cli/local/local_run.h"
#include "cli/sim/departure.h"
#include "cli/sim/exploration.h"
#include "cli/sim/narration.h"
#include "cli/sim/shrink.h"
#include "cli/sim/source_map.h"
#include "hive/core/report_words.h"

namespace racehive::sim {
namespace {

constexpr absl::Duration kShrinkTime = absl::Seconds(20);
constexpr int kShrinkRuns = 1000;
constexpr size_t kShownOutput = 2000;

// Every run must read the same input. A pipe that stays silent is taken as none: many tools leave
// one open with nothing to say.
absl::StatusOr<std::filesystem::path> KeepInput(const std::filesystem::path& folder) {
  constexpr int kSilenceMillis = 200;
  struct stat status{};
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  fstat(STDIN_FILENO, &status);
  const bool is_file = S_ISREG(status.st_mode);
  if (is_file && status.st_nlink != 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0) {
    std::error_code error;
    if (auto path = std::filesystem::canonical("/proc/self/fd/0", error); !error) return path;
  }
  if (!(is_file || S_ISFIFO(status.st_mode)) || poll(&input, 1, kSilenceMillis) <= 0) {
    return "/dev/null";
  }
  std::string text;
  char bytes[1 << 16];
  for (ssize_t size = 0; (size = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0;) {
    text.append(bytes, size);
    if (text.size() > size_t{1} << 28) {
      return absl::InvalidArgumentError("standard input is over 256 MB; redirect it from a file");
    }
  }
  RH_RETURN_IF_ERROR(WriteFile(folder / "input", text));
  return folder / "input";
}

std::string QuoteOutput(const Run& run) {
  std::string_view output = absl::StripTrailingAsciiWhitespace(run.output);
  if (output.empty()) return "";
  if (output.size() > kShownOutput) output = output.substr(output.size() - kShownOutput);
  return absl::StrCat("Its output ended:\n  ", absl::StrReplaceAll(output, {{"\n", "\n  "}}), "\n");
}

// A debugger, or a script, may succeed although the program did not.
const char* DescribeSuccess(const Run& run) {
  const bool failed = std::ranges::any_of(run.events, [](const Event& event) {
    return event.kind == Kind::kCrash || (event.kind == Kind::kExit && event.value != 0);
  });
  return failed ? ": the command succeeded, though a program under it failed" : " passed";
}

class Simulation {
 public:
  Simulation(const Request& request, const CandidateList& list, LocalRun& races)
      : request_(request), list_(list), races_(races) {}

  absl::Status RunOne(bool attended) {
    RH_ASSIGN_OR_RETURN(const auto runner, Runner::Create(request_.conditions, list_));
    RH_ASSIGN_OR_RETURN(Run run,
                        runner->Execute({.seed = *request_.seed,
                                         .script = request_.script ? &*request_.script : nullptr,
                                         .detailed = !request_.trace.empty(),
                                         .attended = attended}));
    if (run.abandoned) return absl::CancelledError("interrupted");
    RH_RETURN_IF_ERROR(Observe(run, runner->TakeEvidence(), runner->modules()));
    if (!request_.hide_output) fwrite(run.output.data(), 1, run.output.size(), stdout);
    RH_RETURN_IF_ERROR(CheckScheduled(run));
    if (run.failed()) NoteFailure(run);
    Say("Seed ", run.seed, failed_ ? " failed: " + failed_->outcome() : DescribeSuccess(run), "\n");
    Say("Schedule ", absl::Hex(run.summary.digest, absl::kZeroPad16), ": ", run.summary.steps,
        " steps in ", run.summary.thread_count,
        run.summary.thread_count == 1 ? " thread.\n" : " threads.\n");
    if (!request_.script) SayDeparture(CompareWithEarlier(run, SettingsKey(), false), run);
    return WriteTrace(*runner, std::move(run));
  }

  absl::Status RunMany() {
    const absl::Time start = absl::Now();
    RH_ASSIGN_OR_RETURN(std::optional<Run> failure,
                        Explore(request_.conditions, list_, request_.seeds, request_.jobs,
                                std::bind_front(&Simulation::Observe, this)));
    if (runs_ == 0) return absl::CancelledError("interrupted");
    RH_ASSIGN_OR_RETURN(const auto runner, Runner::Create(request_.conditions, list_));
    if (failure) return ReportFailure(*runner, *std::move(failure));
    Say(Interruption() != 0 ? "Interrupted. " : "", runs_, runs_ == 1 ? " seed" : " seeds",
        " passed in ",
        absl::FormatDuration(absl::Trunc(absl::Now() - start, absl::Milliseconds(10))), ", with ",
        schedules_.size(), schedules_.size() == 1 ? " schedule.\n" : " different schedules.\n");
    if (request_.trace.empty() || Interruption() != 0) return absl::OkStatus();
    RH_ASSIGN_OR_RETURN(Run first, runner->Execute({.seed = 1, .detailed = true}));
    return WriteTrace(*runner, std::move(first));
  }

  const std::optional<FailedSeed>& failed() const { return failed_; }

  std::string TakeText() {
    if (const std::string causes = OutsideCauses(outside_); !causes.empty()) {
      Say("The program ", causes, ", so a seed may not always give the same schedule.\n");
    }
    return std::move(text_);
  }

 private:
  template <typename... Parts>
  void Say(const Parts&... parts) {
    absl::StrAppend(&text_, parts...);
  }

  absl::Status Observe(const Run& run, std::vector<Evidence> evidence,
                       const std::vector<SeenModule>& modules) {
    ++runs_;
    schedules_.insert(run.summary.digest);
    outside_.outside |= run.summary.outside;
    for (size_t word = 0; word < std::size(outside_.unmodelled); ++word) {
      outside_.unmodelled[word] |= run.summary.unmodelled[word];
    }
    for (const SeenModule& seen : modules) modules_[seen.module] = seen;
    return races_.Add(std::move(evidence), modules, run.failed());
  }

  uint64_t SettingsKey() const {
    const Conditions& conditions = request_.conditions;
    return Combine(conditions.faults, absl::ToInt64Nanoseconds(conditions.max_pause));
  }

  Locator LocatorFor(const Run& run) {
    if (!sources_) sources_.emplace(list_, modules_, run);
    return std::bind_front(&SourceMap::Locate, &*sources_);
  }

  std::string Outcome(const Run& run) { return DescribeOutcome(run, LocatorFor(run)); }

  void NoteFailure(const Run& run) {
    FailedSeed& failed = failed_.emplace();
    failed.set_seed(run.seed);
    failed.set_outcome(ValidUtf8(Outcome(run)));
    const std::string schedule = request_.script
                                     ? "--schedule " + words::ShellWord(request_.script_file)
                                     : absl::StrCat("--seed ", run.seed);
    failed.set_replay(ValidUtf8(absl::StrCat(
        "racehive sim ", schedule, " ", request_.replay_options, "-- ", request_.quoted_command)));
  }

  // These endings are the scheduler's limits, and no fault of the program's.
  absl::Status CheckScheduled(const Run& run) {
    if (run.summary.ending < Ending::kUnmodelled) return absl::OkStatus();
    return absl::UnimplementedError(
        absl::StrCat("seed ", run.seed, ": ", absl::StrReplaceAll(Outcome(run), {{"\n  ", "; "}})));
  }

  void SayDeparture(std::optional<uint64_t> step, const Run& run) {
    if (!step) return;
    Say("The program departed from this seed's earlier schedule ",
        *step > kTrailSteps ? "after" : "at", " step ", std::min<uint64_t>(*step, kTrailSteps),
        ": it depends on input from outside",
        run.summary.outside != 0 ? ".\n"
                                 : ", such as a file, the environment or its process id.\n");
  }

  absl::Status ReportFailure(Runner& runner, Run failure) {
    RH_RETURN_IF_ERROR(CheckScheduled(failure));
    CompareWithEarlier(failure, SettingsKey(), true);
    std::optional<Run> again;
    if (!failure.timed_out) {
      RH_ASSIGN_OR_RETURN(again, runner.Execute({.seed = failure.seed, .detailed = true}));
    }
    const bool repeats = again && again->FailsLike(failure);
    NoteFailure(repeats ? *again : failure);
    Say("Seed ", failure.seed, " failed, on try ", runs_, " of ", request_.seeds, ": ",
        failed_->outcome(), "\n", QuoteOutput(failure), "Replay: ", failed_->replay(), "\n");
    if (again && !again->abandoned) {
      SayDeparture(FindDeparture(failure, *again), failure);
      if (!repeats) Say("It did not fail in the same way when the seed was run again.\n");
    }
    return WriteTrace(runner, repeats ? *std::move(again) : std::move(failure));
  }

  absl::Status WriteTrace(Runner& runner, Run run) {
    if (request_.trace.empty()) return absl::OkStatus();
    const uint64_t first_switches = run.summary.switch_count;
    if (run.failed() && !run.timed_out && !request_.conditions.real_files) {
      const absl::Time deadline = absl::Now() + kShrinkTime;
      const auto late = [&] { return absl::Now() > deadline || Interruption() != 0; };
      int runs = 0;
      run = Shrink(run, [&, seed = run.seed](const Script& script) -> std::optional<Run> {
        if (++runs > kShrinkRuns || late()) return std::nullopt;
        auto tried =
            runner.Execute({.seed = seed, .script = &script, .detailed = true, .abandon = late});
        return tried.ok() && !tried->abandoned ? std::optional(*std::move(tried)) : std::nullopt;
      });
    }
    const Trace trace = {.command = request_.quoted_command,
                         .outcome = Outcome(run),
                         .seed = run.seed,
                         .faults = request_.conditions.faults,
                         .max_pause_nanos = absl::ToInt64Nanoseconds(request_.conditions.max_pause),
                         .script = run.script,
                         .first_switches = first_switches,
                         .dropped_events = run.summary.event_count - run.events.size(),
                         .rows = Narrate(run, LocatorFor(run))};
    RH_RETURN_IF_ERROR(WriteFile(request_.trace, FormatJson(trace)));
    if (run.summary.switch_count < first_switches) {
      Say("Shrunk from ", first_switches, " forced switches to ", run.summary.switch_count, ". ");
    }
    Say("See it: racehive trace ", words::ShellWord(request_.trace), "\n");
    return absl::OkStatus();
  }

  const Request& request_;
  const CandidateList& list_;
  LocalRun& races_;
  std::map<uint64_t, SeenModule> modules_;
  std::optional<SourceMap> sources_;
  uint32_t runs_ = 0;
  absl::flat_hash_set<uint64_t> schedules_;
  Summary outside_ = {};
  std::optional<FailedSeed> failed_;
  std::string text_;
};

}  // namespace

absl::StatusOr<Findings> Simulate(Request request, const CandidateList& list) {
  RH_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const bool attended = request.seed && request.trace.empty() && !request.hide_output;
  if (!attended) {
    RH_ASSIGN_OR_RETURN(request.conditions.input, KeepInput(folder.path()));
    if (!request.conditions.timeout) request.conditions.timeout = absl::Minutes(1);
    const rlimit no_core_files = {};
    setrlimit(RLIMIT_CORE, &no_core_files);
  }
  CatchInterruptions();
  RH_ASSIGN_OR_RETURN(const auto races,
                      LocalRun::Create(list, {.command = request.conditions.command}));
  Simulation simulation(request, list, *races);
  RH_RETURN_IF_ERROR(request.seed ? simulation.RunOne(attended) : simulation.RunMany());
  Report report = races->MakeReport();
  if (const auto& failed = simulation.failed()) *report.mutable_failed_seed() = *failed;
  return Findings{std::move(report), simulation.TakeText()};
}

}  // namespace racehive::sim
