#include "cli/overhead/measured_agent.h"

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "agent/process_status.h"
#include "agent/session.h"
#include "base/status_macros.h"
#include "hive/core/build_index.h"
#include "hive/core/planner.h"
#include "hive/core/tally.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

absl::StatusOr<absl::Duration> CpuTimeOf(const ProcessHandle& agent) {
  if (const std::optional<absl::Duration> spent = agent.CpuTime()) return *spent;
  return absl::NotFoundError(absl::StrCat("no agent is running as process ", agent.pid()));
}

class LocalAgent : public MeasuredAgent {
 public:
  LocalAgent(CandidateList list, std::unique_ptr<Session> session)
      : build_(std::move(list)), session_(std::move(session)) {}

  absl::StatusOr<TimedRun> Serve(TimedRunOptions options) override {
    const uint64_t build_id = build_.list().build_id();
    ++turn_;
    Assignment assignment =
        Planner(build_, tally_, kOneMachineRules).Plan({.seed = turn_, .turn = turn_});
    assignment.set_every_site(build_id == kAllSitesBuild);
    session_->Assign({std::move(assignment)});

    absl::Duration own_cpu;
    const auto counted = [&](const auto& work) {
      const absl::Duration before = OwnCpuTime();
      auto result = work();
      own_cpu += OwnCpuTime() - before;
      return result;
    };
    options.control = session_->control_path();
    options.tick = [&] { return counted([&] { return session_->Tick(); }); };
    RH_ASSIGN_OR_RETURN(TimedRun run, RunTimed(options));
    const CommandExit exit = {run.pid, run.exit_status == 0 ? EXIT_CLEAN : EXIT_FAILED};
    for (Evidence& evidence : counted([&] { return session_->Collect(exit); })) {
      if (evidence.build_id() == build_id && CheckEvidence(build_, evidence).ok()) {
        AddEvidence(build_, evidence, {.tester = 1, .received = absl::Now()}, tally_);
      }
    }
    if (absl::c_none_of(session_->modules(),
                        [&](const SeenModule& seen) { return seen.build_id == build_id; })) {
      return absl::FailedPreconditionError(absl::StrCat(
          "no program built with these candidates ran under ", options.command.front()));
    }
    run.cpu += own_cpu;
    return run;
  }

 private:
  const BuildIndex build_;
  const std::unique_ptr<Session> session_;
  BuildTally tally_;
  uint64_t turn_ = 0;
};

class ResidentAgent : public MeasuredAgent {
 public:
  ResidentAgent(pid_t pid, absl::Duration cpu) : agent_(pid), counted_cpu_(cpu) {}

  // Counts all that the agent did since the last run, because it uploads afterwards.
  absl::StatusOr<TimedRun> Serve(TimedRunOptions options) override {
    options.control.reset();
    RH_ASSIGN_OR_RETURN(TimedRun run, RunTimed(options));
    RH_ASSIGN_OR_RETURN(const absl::Duration cpu, CpuTimeOf(agent_));
    run.cpu += cpu - std::exchange(counted_cpu_, cpu);
    return run;
  }

 private:
  const ProcessHandle agent_;
  absl::Duration counted_cpu_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MeasuredAgent>> MeasuredAgent::Local(CandidateList list) {
  RH_ASSIGN_OR_RETURN(auto session,
                      Session::Create({.budget = Budget{.balance = absl::ZeroDuration()}}));
  return std::make_unique<LocalAgent>(std::move(list), std::move(session));
}

absl::StatusOr<std::unique_ptr<MeasuredAgent>> MeasuredAgent::Resident(pid_t pid) {
  RH_ASSIGN_OR_RETURN(const absl::Duration cpu, CpuTimeOf(ProcessHandle(pid)));
  return std::make_unique<ResidentAgent>(pid, cpu);
}

}  // namespace racehive
