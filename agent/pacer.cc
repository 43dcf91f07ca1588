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
// What raising the quota by one costs for each planned site, few of which are hot at any moment.
constexpr absl::Duration kCostOfQuota = absl::Nanoseconds(15);
constexpr double kMostQuota = 65536;

constexpr double kLocalDrawRate = 0.06;
constexpr double kLocalProbeShare = 0.4;
constexpr double kLocalPauseShare = 0.5;
constexpr absl::Duration kLocalReserve = absl::Milliseconds(4);
constexpr absl::Duration kLocalProbeSavings = absl::Milliseconds(100);
constexpr absl::Duration kLocalPauseSavings = absl::Seconds(2);

absl::Duration AtLeastZero(absl::Duration time) { return std::max(time, absl::ZeroDuration()); }

}  // namespace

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
  quota_ = absl::FDivDuration(RoundTarget(), kCostOfQuota * std::max(planned_.sites, 1U));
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
  if (!budget_) {
    probes_ = std::min(probes_ + own * kLocalProbeShare, kLocalProbeSavings);
    pauses_ = std::min(pauses_ + usage.elapsed * kLocalPauseShare, kLocalPauseSavings);
    return;
  }
  probes_ += own * budget_->share - usage.agent_cpu;
  if (pauses_ < absl::ZeroDuration()) probes_ += std::exchange(pauses_, {});
  probes_ = std::clamp(probes_, -kMostSaved, kMostSaved - pauses_);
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
  if (target_ && usage.probes > absl::ZeroDuration()) {
    quota_ *= std::clamp(absl::FDivDuration(*target_, usage.probes), 0.25, 2.0);
  }
  quota_ = std::clamp(quota_, 1.0, kMostQuota);
  const absl::Duration probes = AtLeastZero(probes_);
  const absl::Duration target = RoundTarget();
  const Grant grant = {
      .probes = probes,
      .pauses = AtLeastZero(pauses_),
      .reserve = budget_ ? kReserve : kLocalReserve,
      .window = budget_ ? std::min(probes * kWindowRate, kLongestWindow)
                        : std::max(probes / 2 - kLocalReserve, target),
      .quota = static_cast<uint32_t>(quota_),
      .cold_hits = budget_ ? 8U : 256U,
      .new_round = probes_ > kBroke,
  };
  target_ = grant.new_round ? std::optional(target) : std::nullopt;
  return grant;
}

}  // namespace racehive
