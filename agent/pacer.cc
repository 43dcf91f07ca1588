#include "agent/pacer.h"

#include <algorithm>

namespace racehive {
namespace {

constexpr absl::Duration kMostSaved = absl::Seconds(1);
// Kept back from hot sites, for the first hits of cold ones.
constexpr absl::Duration kReserve = absl::Milliseconds(8);
// Enough for a gentle pause of full length.
constexpr absl::Duration kPauseSavings = absl::Milliseconds(25);
// Watching has fixed costs, so a poor agent rests until it can afford a whole burst.
constexpr absl::Duration kBurst = absl::Milliseconds(60);
constexpr absl::Duration kBroke = absl::Milliseconds(1);
constexpr double kShareForPauses = 0.25;
// The part of the savings that one round may use.
constexpr double kDrawRate = 0.005;
constexpr double kLocalDrawRate = 0.06;

constexpr double kLocalProbeShare = 0.4;
constexpr double kLocalPauseShare = 0.5;
constexpr absl::Duration kLocalProbeSavings = absl::Milliseconds(100);
constexpr absl::Duration kLocalPauseSavings = absl::Seconds(2);

}  // namespace

Pacer::Pacer(std::optional<Budget> budget) : budget_(budget) {
  if (!budget_) {
    EndExecution();
    return;
  }
  const absl::Duration balance = std::clamp(budget_->balance, -kMostSaved, kMostSaved);
  pauses_ = std::clamp(balance - kBurst / 2, absl::ZeroDuration(),
                       std::max(kPauseSavings, balance * kShareForPauses));
  probes_ = balance - pauses_;
  resting_ = probes_ < kBurst;
  quota_ = 4;
}

void Pacer::EndExecution() {
  if (budget_) return;
  probes_ = kLocalProbeSavings;
  pauses_ = kLocalPauseSavings;
  quota_ = 1024;
  target_.reset();
}

absl::Duration Pacer::interval() const {
  return absl::Milliseconds(!budget_ ? 5 : resting_ ? 250 : 100);
}

void Pacer::Earn(const Usage& usage, bool wants_pauses) {
  probes_ -= usage.probes;
  pauses_ -= usage.pauses;
  if (!budget_) {
    const absl::Duration own = std::max(usage.program_cpu - usage.probes, absl::ZeroDuration());
    probes_ = std::min(probes_ + own * kLocalProbeShare, kLocalProbeSavings);
    pauses_ = std::min(pauses_ + usage.elapsed * kLocalPauseShare, kLocalPauseSavings);
    return;
  }
  const absl::Duration earned =
      std::max(usage.program_cpu - usage.probes, absl::ZeroDuration()) * budget_->share;
  const bool saving = pauses_ < (wants_pauses ? kMostSaved / 2 : kPauseSavings);
  const absl::Duration for_pauses = saving ? earned * kShareForPauses : absl::ZeroDuration();
  pauses_ += for_pauses;
  probes_ += earned - for_pauses - usage.agent_cpu;
  // No pause can happen without probes, so their debts come first.
  if (probes_ < absl::ZeroDuration() && pauses_ > absl::ZeroDuration()) {
    const absl::Duration moved = std::min(-probes_, pauses_);
    probes_ += moved;
    pauses_ -= moved;
  }
  probes_ = std::clamp(probes_, -kMostSaved, kMostSaved - std::max(pauses_, absl::ZeroDuration()));
}

Grant Pacer::Settle(const Usage& usage, absl::Duration wanted_pause) {
  Earn(usage, wanted_pause > absl::ZeroDuration());
  if (budget_) resting_ = probes_ < (resting_ ? kBurst : kBroke);
  if (resting_) {
    target_.reset();
    return {};
  }
  if (target_ && usage.probes > absl::ZeroDuration()) {
    quota_ *= std::clamp(absl::FDivDuration(*target_, usage.probes), 0.25, 2.0);
    quota_ = std::clamp(quota_, 1.0, 65536.0);
  }
  const absl::Duration savings = std::max(probes_ - kReserve, absl::ZeroDuration());
  const absl::Duration target =
      std::max(probes_, absl::ZeroDuration()) * (budget_ ? kDrawRate : kLocalDrawRate);
  Grant grant = {
      .probes = std::max(probes_, absl::ZeroDuration()),
      .reserve = budget_ ? kBurst / 4 : kReserve / 2,
      .window = std::max(savings / 2, target),
      .quota = static_cast<uint32_t>(quota_),
      .cold_hits = budget_ ? 8U : 256U,
      .new_round = probes_ > kBroke,
  };
  // Short pauses would otherwise take every sum before it is enough for a long one.
  if (pauses_ >= std::min(wanted_pause, kPauseSavings) || !budget_) {
    grant.pauses = std::max(pauses_, absl::ZeroDuration());
  }
  target_ = grant.new_round ? std::optional(target) : std::nullopt;
  return grant;
}

}  // namespace racehive
