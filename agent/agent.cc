#include "agent/agent.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "agent/leases.h"
#include "agent/pass.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

// Trials grow, so that first verdicts come soon and a busy machine seldom calls the hive.
constexpr absl::Duration kShortestTrial = absl::Seconds(1);
constexpr absl::Duration kLongestTrial = absl::Minutes(1);
constexpr double kTrialGrowth = 1.25;
// A new trial forgets what a running program has touched, so it comes this many times later.
constexpr int kPatienceWhileRunning = 10;

constexpr absl::Duration kExitPatience = absl::Seconds(2);
constexpr absl::Duration kExitPatienceAfterFailure = absl::Milliseconds(300);

constexpr absl::Duration kFullBalance = Budget().balance;
// While there are savings, the agent's start takes at most this share of the execution's CPU time
// from them. A program that ends at once would otherwise be watched only a few dozen times.
constexpr double kMostOfSavingsForStart = 0.1;
// A server may use little CPU time, but its next start must not go unwatched for days.
constexpr absl::Duration kLongestOnAPass = absl::Minutes(1);

// A report has one exit. The other processes that ended in its trial get a report of their own.
void SplitOffOtherExecutions(std::vector<Evidence>& reports) {
  std::vector<Evidence> others;
  for (Evidence& report : reports) {
    const uint32_t own = report.exit() == EXIT_HANG ? 0 : 1;
    if (report.exit() == EXIT_UNOBSERVED || report.executions() <= own) continue;
    others.emplace_back().set_build_id(report.build_id());
    others.back().set_executions(report.executions() - own);
    report.set_executions(own);
  }
  reports.insert(reports.end(), others.begin(), others.end());
}

}  // namespace

Agent::Agent(const AgentOptions& options, std::filesystem::path folder)
    : options_(options),
      folder_(std::move(folder)),
      state_file_(folder_),
      state_(state_file_.Read()),
      saved_balance_(kFullBalance -
                     absl::Microseconds(std::max<int64_t>(state_.spent_micros(), 0))),
      passed_cpu_(options.control_path.empty() ? absl::FromChrono(Pass().Redeem())
                                               : absl::ZeroDuration()),
      start_(absl::Now()),
      trial_start_(start_),
      trial_length_(kShortestTrial) {}

absl::StatusOr<std::unique_ptr<Agent>> Agent::Create(const AgentOptions& options) {
  std::unique_ptr<Agent> agent(new Agent(options, CreateStateFolder(options.hive.token)));
  const SessionOptions session = {
      .control_path = options.control_path,
      .steering = options.steering,
      .budget =
          Budget{.share = options.budget_share,
                 .balance = agent->saved_balance_ + agent->passed_cpu_ * options.budget_share}};
  RH_ASSIGN_OR_RETURN(agent->session_, Session::Create(session));
  agent->courier_.emplace(options.hive, options.steering, agent->folder_, agent->state_file_,
                          agent->session_->resting());
  agent->Assign(absl::Now());
  return agent;
}

bool Agent::HasLease(uint64_t build, absl::Time now) const {
  return std::ranges::any_of(state_.leases(), [&](const Lease& lease) {
    return lease.assignment().build_id() == build && IsInForce(lease, options_.steering, now);
  });
}

void Agent::Expect(const std::vector<uint64_t>& builds) {
  std::set<uint64_t> wanted;
  for (const uint64_t build : builds) {
    if (builds_.insert(build).second && !HasLease(build, absl::Now())) wanted.insert(build);
  }
  if (wanted.empty()) return;
  courier_->Post({}, wanted);
  trial_length_ = kShortestTrial;
}

void Agent::NoticeModules() {
  std::vector<uint64_t> builds;
  for (const SeenModule& module : session_->modules()) builds.push_back(module.build_id);
  Expect(builds);
}

void Agent::Assign(absl::Time now) {
  std::vector<Assignment> assignments;
  next_expiry_ = absl::InfiniteFuture();
  for (const Lease& lease : state_.leases()) {
    // Executions that share a lease still sample differently.
    assignments.push_back(AssignmentOf(lease, options_.steering, now));
    assignments.back().set_seed(absl::Uniform<uint64_t>(random_));
    if (IsInForce(lease, options_.steering, now)) {
      next_expiry_ = std::min(next_expiry_, absl::FromUnixSeconds(lease.expires()));
    }
  }
  session_->Assign(std::move(assignments));
}

std::vector<Evidence> Agent::Collect(std::optional<CommandExit> exit) {
  std::vector<Evidence> reports = session_->Collect(exit);
  for (const Evidence& report : reports) program_cpu_ += absl::Microseconds(report.cpu_micros());
  return reports;
}

void Agent::Send(std::vector<Evidence> reports) {
  SplitOffOtherExecutions(reports);
  std::set<uint64_t> builds;
  for (const Evidence& report : reports) builds.insert(report.build_id());
  courier_->Post(std::move(reports), builds);
}

void Agent::EndTrial(absl::Time now, bool hung) {
  trial_start_ = now;
  std::vector<Evidence> reports = Collect(std::nullopt);
  if (reports.empty()) {
    if (now - last_evidence_ > kLongestTrial) trial_length_ = kShortestTrial;
    return;
  }
  last_evidence_ = now;
  trial_length_ = std::min(trial_length_ * kTrialGrowth, kLongestTrial);
  for (Evidence& report : reports) {
    // The program is left as it is, and the hive learns not to steer others the same way.
    if (hung && report.steered()) report.set_exit(EXIT_HANG);
  }
  Send(std::move(reports));
}

void Agent::OnTick() {
  const absl::Time now = absl::Now();
  courier_->Rest(session_->resting());
  NoticeModules();
  if (std::optional<AgentState> news = courier_->TakeNews()) {
    state_ = *std::move(news);
    Assign(now);
  } else if (now >= next_expiry_) {
    Assign(now);
    // A daemon keeps tasks ready for the programs that it has seen.
    std::set<uint64_t> expired;
    for (const Lease& lease : state_.leases()) {
      const uint64_t build = lease.assignment().build_id();
      if (builds_.contains(build) && !HasLease(build, now)) expired.insert(build);
    }
    courier_->Post({}, expired);
  }
  const bool idle = !options_.control_path.empty() && !session_->busy();
  const absl::Duration length =
      std::min(trial_length_ * (idle ? 1 : kPatienceWhileRunning), kLongestTrial);
  const bool hung = deadlocks_.Notice(session_->processes(), now);
  // The next burst should have tasks that build on what this one saw.
  const bool burst_ended = !std::exchange(resting_, session_->resting()) && resting_;
  if (hung || (burst_ended && !options_.control_path.empty()) || now - trial_start_ >= length ||
      now < trial_start_) {
    EndTrial(now, hung);
  }
}

// As a difference, since other agents draw on the same balance.
void Agent::Spend(absl::Duration amount) {
  const int64_t micros = absl::ToInt64Microseconds(amount);
  if (micros == 0) return;
  saved_balance_ -= amount;
  state_file_.Update([&](AgentState& state) {
    state.set_spent_micros(std::max<int64_t>(state.spent_micros() + micros, 0));
  });
}

void Agent::SaveBalance() { Spend(saved_balance_ - session_->balance()); }

void Agent::PayForStart() {
  const absl::Duration waking = session_->waking_balance();
  const absl::Duration cost = session_->unpaid_cpu();
  const absl::Duration from_savings = std::min(cost, program_cpu_ * kMostOfSavingsForStart);
  if (saved_balance_ - from_savings >= waking) return Spend(from_savings);
  Spend(cost);
  const absl::Duration earnings = program_cpu_ * options_.budget_share;
  if (earnings > absl::ZeroDuration() && earnings < waking / 2 &&
      absl::Now() - start_ < kLongestOnAPass) {
    Pass().Issue((waking - saved_balance_) / earnings + 1,
                 absl::ToChronoMicroseconds(program_cpu_));
  }
}

absl::Status Agent::Finish(std::optional<CommandExit> exit) {
  std::vector<Evidence> reports = Collect(exit);
  if (exit && !reports.empty()) {
    Evidence& report = reports.front();
    report.set_cpu_micros(report.cpu_micros() + absl::ToInt64Microseconds(passed_cpu_));
    report.set_overhead_micros(report.overhead_micros() +
                               absl::ToInt64Microseconds(session_->unpaid_cpu()));
  }
  Send(std::move(reports));
  // Nothing else may run soon to send it.
  courier_->Rest(false);
  SaveBalance();
  absl::Status sent =
      courier_->Finish(state_.failure().empty() ? kExitPatience : kExitPatienceAfterFailure);
  if (exit) PayForStart();
  return sent;
}

}  // namespace racehive
