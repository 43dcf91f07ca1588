#include "agent/pacer.h"

#include <algorithm>
#include <utility>

namespace racehive {
namespace {

constexpr absl::Duration kMostSaved = absl::Seconds(1);
// Watching has fixed costs, so a poor agent rests until it can afford a whole burst.
constexpr absl::Duration kBurst = absl::Milliseconds(100);
constexpr absl::Duration kBroke = absl::Milliseconds(1);
// Kept back from hot sites, for the first hits of cold ones.
constexpr absl::Duration kReserve = absl::Milliseconds(15);
constexpr double kMostForPauses = 0.7;
// A pause may be tried again, for longer.
constexpr int kTriesPerPause = 2;
// The parts of the savings that one round may use for hot sites, and one window for its hooks.
constexpr double kDrawRate = 0.1;
constexpr double kWindowRate = 0.025;
constexpr absl::Duration kLongestWindow = absl::Milliseconds(5);
constexpr absl::Duration kMostPerRound = absl::Milliseconds(8);
// Ticks come faster during a flood of events, and rounds must not.
constexpr absl::Duration kShortestRound = absl::Milliseconds(90);
// What raising the quota by one costs at a hot site. The sites of a small plan may all be hot.
constexpr absl::Duration kCostOfQuota = absl::Nanoseconds(150);
constexpr uint32_t kHotSites = 32;
constexpr uint32_t kOneHotSiteIn = 10;
constexpr double kMostQuota = 65536;

constexpr double kLocalDrawRate = 0.06;
constexpr double kLocalProbeShare = 0.4;
constexpr double kLocalPauseShare = 0.5;
constexpr absl::Duration kLocalReserve = absl::Milliseconds(4);
constexpr absl::Duration kLocalProbeSavings = absl::Milliseconds(100);
constexpr absl::Duration kLocalPauseSavings = absl::Seconds(2);

absl::Duration AtLeastZero(absl::Duration time) { return std::max(time, absl::ZeroDuration()); }

}  // namespace

absl::Duration LocalPauseAllowance(absl::Duration execution) {
  return kLocalPauseSavings + execution * kLocalPauseShare;
}

Pacer::Pacer(std::optional<Budget> budget) : budget_(budget) {
  if (!budget_) {
    EndExecution();
    return;
  }
  probes_ = std::clamp(budget_->balance, -kMostSaved, kMostSaved);
  resting_ = true;
}

void Pacer::BeginTrial(const PlanSize& planned) {
  planned_ = planned;
  if (budget_) DivideBalance();
}

void Pacer::EndExecution() {
  if (budget_) return;
  probes_ = kLocalProbeSavings;
  pauses_ = kLocalPauseSavings;
  quota_ = 1024;
  target_.reset();
}

absl::Duration Pacer::waking_balance() const {
  return std::max(kBurst, planned_.longest_pause / kMostForPauses);
}

absl::Duration Pacer::interval() const {
  return absl::Milliseconds(!budget_ ? 5 : resting_ ? 250 : 100);
}

void Pacer::DivideBalance() {
  const absl::Duration all = balance();
  pauses_ = std::min(planned_.all_pauses * kTriesPerPause + planned_.longest_pause,
                     AtLeastZero(all) * kMostForPauses);
  probes_ = all - pauses_;
  const uint32_t hot = std::clamp(planned_.sites, 1U, kHotSites + planned_.sites / kOneHotSiteIn);
  // Each pause gives the sites their quota again.
  quota_ = absl::FDivDuration(RoundTarget(), kCostOfQuota * hot * (1 + planned_.pauses));
  target_.reset();
}

absl::Duration Pacer::RoundTarget() const {
  const absl::Duration probes = AtLeastZero(probes_);
  return budget_ ? std::min(probes * kDrawRate, kMostPerRound) : probes * kLocalDrawRate;
}

void Pacer::Earn(const Usage& usage) {
  probes_ -= usage.probes;
  pauses_ -= usage.pauses;
  const absl::Duration own = AtLeastZero(usage.program_cpu - usage.probes);
  round_probes_ += usage.probes;
  round_length_ += usage.elapsed;
  if (!budget_) {
    probes_ = std::min(probes_ + own * kLocalProbeShare, kLocalProbeSavings);
    pauses_ = std::min(pauses_ + usage.elapsed * kLocalPauseShare, kLocalPauseSavings);
    return;
  }
  probes_ += own * budget_->share - usage.agent_cpu;
  if (pauses_ < absl::ZeroDuration()) probes_ += std::exchange(pauses_, {});
  probes_ = std::clamp(probes_, -kMostSaved, kMostSaved - pauses_);
}

bool Pacer::BeginRoundIfDue() {
  if (budget_ && target_ && round_length_ < kShortestRound) return false;
  if (target_ && round_probes_ > absl::ZeroDuration()) {
    quota_ *= std::clamp(absl::FDivDuration(*target_, round_probes_), 0.25, 2.0);
  }
  quota_ = std::clamp(quota_, 1.0, kMostQuota);
  round_probes_ = round_length_ = absl::ZeroDuration();
  target_ = probes_ > kBroke ? std::optional(RoundTarget()) : std::nullopt;
  return target_.has_value();
}

Grant Pacer::Settle(const Usage& usage) {
  Earn(usage);
  if (resting_ && balance() >= waking_balance()) {
    resting_ = false;
    DivideBalance();
  } else if (budget_ && probes_ < kBroke) {
    // No pause can happen without probes, so what was set aside stays only for the next burst.
    resting_ = true;
  }
  if (resting_) {
    target_.reset();
    return {};
  }
  const bool new_round = BeginRoundIfDue();
  const absl::Duration probes = AtLeastZero(probes_);
  return {
      .probes = probes,
      .pauses = AtLeastZero(pauses_),
      .reserve = budget_ ? kReserve : kLocalReserve,
      .window = budget_ ? std::min(probes * kWindowRate, kLongestWindow)
                        : std::max(probes / 2 - kLocalReserve, RoundTarget()),
      .quota = static_cast<uint32_t>(quota_),
      .cold_hits = budget_ ? 8U : 256U,
      .new_round = new_round,
  };
}

}  // namespace racehive
