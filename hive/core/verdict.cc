#include "hive/core/verdict.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "hive/core/report_words.h"
#include "hive/core/tally.h"

namespace racehive {
namespace {

// Trials that must steer each pair whose order may be luck, before the pair is believed.
constexpr uint64_t kTrialsPerPair = 3;

bool AwaitsSteering(const PairTally& pair) {
  return pair.untracked() + pair.ordered() + pair.suspected() > 0 &&
         pair.steered() < kTrialsPerPair;
}

// Whether `failures` in `trials` are more than the control group explains.
bool BeyondChance(uint64_t failures, uint64_t trials, uint64_t control_failures,
                  uint64_t control_trials) {
  if (failures < 2 || control_trials == 0) return false;
  // Ten executions leave no room for a large control group.
  if (control_failures == 0 && 2 * failures >= trials) return true;
  const double chance =
      (static_cast<double>(control_failures) + 1) / (static_cast<double>(control_trials) + 2);
  const double rate = static_cast<double>(failures) / static_cast<double>(trials);
  if (rate <= chance) return false;
  // Chernoff's bound on the tail of the binomial distribution.
  double divergence = rate * std::log(rate / chance);
  if (rate < 1) divergence += (1 - rate) * std::log((1 - rate) / (1 - chance));
  return std::exp(-divergence * static_cast<double>(trials)) < 0.01;
}

using words::Count;

std::string TrialsAndTesters(const Sightings& sightings) {
  return absl::StrCat(Count(sightings.trials(), "trial"), " from ",
                      sightings.testers_size() < kCountedTesters ? "" : "at least ",
                      Count(sightings.testers_size(), "tester"));
}

}  // namespace

Verdict JudgeCandidate(const Candidate& candidate, const CandidateTally& tally,
                       const VerdictRules& rules) {
  if (!tally.races().empty()) return candidate.confined() ? VIOLATED : TRUE_RACE;
  if (candidate.spin_flag()) return SPIN_FLAG;
  if (tally.reached().trials() == 0) return UNTESTED;
  if (tally.never_shared() + tally.ordered_when_steered() >= rules.trials &&
      tally.reached().testers_size() >= rules.testers &&
      absl::c_none_of(tally.pairs(), AwaitsSteering)) {
    return LIKELY_FALSE_POSITIVE;
  }
  return tally.suspected() > 0 ? SUSPECTED : TESTING;
}

std::string ExplainVerdict(const Candidate& candidate, Verdict verdict,
                           const CandidateTally& tally) {
  const std::string reached = TrialsAndTesters(tally.reached());
  if (candidate.confined()) {
    if (verdict == UNTESTED) return "No trial has reached an access to it yet.";
    return absl::StrCat(reached, " reached it, and ",
                        verdict == VIOLATED ? "a thread that did not own it" : "only its owner",
                        " touched it.");
  }
  switch (verdict) {
    case TRUE_RACE:
      return absl::StrCat("Proven; ", reached, " reached both sides.");
    case SPIN_FLAG:
      return "A loop spins on this plain variable while another thread writes it; no trial has "
             "proven the race yet.";
    case SUSPECTED:
      return absl::StrCat("In ", Count(tally.suspected(), "trial"),
                          " nothing ordered the accesses, unless code that Racehive cannot see "
                          "did; steering has not made them collide.");
    case LIKELY_FALSE_POSITIVE:
      if (tally.ordered_when_steered() == 0) {
        return absl::StrCat(reached,
                            " reached both sides, and no two threads touched the same bytes.");
      }
      return absl::StrCat(reached, " reached both sides; in ", tally.ordered_when_steered(),
                          " they kept an order that steering did not or could not change, and in ",
                          tally.never_shared(), " no two threads touched the same bytes.");
    case TESTING:
      return absl::StrCat(reached, " reached both sides, which is too little to decide.");
    default:
      return tally.trials() == 0 ? "No trial has reached this code yet."
                                 : absl::StrCat(Count(tally.trials(), "trial"),
                                                " ran, and none reached both sides of any pair.");
  }
}

Harm JudgeHarm(const RaceTally& race, const ExecutionTally& executions) {
  const ExitCounts& control = executions.unsteered();
  Harm harm = NO_HARM;
  for (const OrderTally& order : race.orders()) {
    // Pausing either side gives the same order, though not the same timing around it.
    const auto fails_after = [&](auto failures, bool either_side) {
      uint64_t alone = 0;
      uint64_t forced = 0;
      uint64_t trials = 0;
      for (const OrderTally& way : race.orders()) {
        if (either_side ? way.winner() != order.winner() : &way != &order) continue;
        alone += (way.alone().*failures)();
        forced += (way.forced().*failures)();
        trials += way.alone().observed();
      }
      // A failure beside other forced races counts once, and only when one alone bears it out.
      const uint64_t beside = alone > 0 && forced > alone ? 1 : 0;
      return BeyondChance(alone + beside, trials + beside, (control.*failures)(),
                          control.observed());
    };
    const auto causes = [&](auto failures) {
      return fails_after(failures, false) || fails_after(failures, true);
    };
    if (causes(&ExitCounts::crashes)) return CRASH;
    if (causes(&ExitCounts::hangs)) harm = HANG;
  }
  return harm;
}

}  // namespace racehive
