#include "hive/core/experiments.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/fingerprint.h"
#include "hive/core/verdict.h"

namespace racehive {
namespace {

// Covers the start of a thread, or its wait for a busy core.
constexpr uint64_t kSlackMicros = 3'000;
constexpr uint64_t kLongestMicros = 10'000'000;
constexpr uint32_t kRepeatsForFirstRace = 128;
constexpr uint32_t kRepeatsForFurtherRace = 24;
constexpr uint64_t kAttemptsPerOrder = 3;
constexpr uint64_t kConfirmations = 4;
// A tester may be asked for an order and have no budget to force it, so an order that is still
// unknown earns another attempt with this many executions.
constexpr uint64_t kExecutionsPerRetry = 12;

const PairTally& FindPair(const CandidateTally& tally, uint64_t first, uint64_t second) {
  const auto found =
      std::partition_point(tally.pairs().begin(), tally.pairs().end(), [&](const PairTally& pair) {
        return std::pair(pair.first(), pair.second()) < std::pair(first, second);
      });
  const bool same =
      found != tally.pairs().end() && found->first() == first && found->second() == second;
  return same ? *found : PairTally::default_instance();
}

// Long enough for the other thread to cover the gap, and longer with each attempt that failed.
Pause DirectedPause(uint64_t site, uint64_t partner, const PairTally& pair, uint64_t attempts) {
  const uint64_t micros = (2 * uint64_t{pair.gap_micros()} + kSlackMicros)
                          << std::min<uint64_t>({attempts, 2 + attempts / 3, 6});
  Pause pause;
  pause.set_site(site);
  pause.set_partner(partner);
  pause.set_first_micros(std::min(micros, kLongestMicros));
  pause.set_max_micros(std::min(2 * micros, kLongestMicros));
  // The count of arrivals may differ from run to run, so it is not always trusted.
  if (attempts % 4 < 2) pause.set_skip(pair.earlier_arrivals());
  return pause;
}

// One short pause where nothing suggests a race. Each attempt picks another arrival.
Pause BlindPause(uint64_t site, uint64_t partner, uint64_t attempts) {
  Pause pause = DirectedPause(site, partner, PairTally::default_instance(), attempts / 4);
  pause.set_max_micros(pause.first_micros());
  if (attempts % 2 == 1) pause.set_skip(Combine(site, attempts) % (2 * attempts) + 1);
  return pause;
}

Pause ForcingPause(const CandidateTally& tally, uint64_t paused, uint64_t partner, Order order,
                   uint64_t attempts) {
  Pause pause = DirectedPause(paused, partner, FindPair(tally, paused, partner), attempts);
  // The race is known to exist, so a long wait is seldom wasted.
  uint64_t micros = std::max(pause.first_micros(), 20'000U);
  // The shortest gap may have been an accident of scheduling, and far below the usual one.
  const auto site = std::ranges::find(tally.sites(), paused, &SiteTally::site);
  if (site != tally.sites().end()) {
    micros =
        std::max(micros, std::min(2 * uint64_t{site->longest_timeout_micros()}, kLongestMicros));
  }
  pause.set_first_micros(micros);
  pause.set_max_micros(std::max({pause.max_micros(), pause.first_micros(), 80'000U}));
  pause.set_order(order);
  return pause;
}

Pause RepeatOrder(const CandidateTally& tally, const RaceTally& race, const OrderTally& order) {
  const uint64_t partner = order.paused() == race.low() ? race.high() : race.low();
  const bool paused_wins = order.winner() == order.paused() && race.low() != race.high();
  return ForcingPause(tally, order.paused(), partner,
                      paused_wins ? ORDER_PAUSED_FIRST : ORDER_ARRIVER_FIRST, 0);
}

uint64_t Failures(const ExitCounts& exits) { return exits.crashes() + exits.hangs(); }

// Reports are by pair of lines, so another pair of sites on proven lines teaches little.
uint64_t LinePair(const BuildIndex& build, uint64_t a, uint64_t b) {
  const auto line = [&](uint64_t id) {
    const Site& site = *build.FindSite(id);
    return site.places_size() == 1
               ? Combine(Fingerprint(site.places(0).file()), site.places(0).line())
               : id;
  };
  return line(a) + line(b);
}

float Fade(uint64_t attempts) {
  const auto tries = static_cast<float>(1 + attempts);
  return 1 / (tries * tries);
}

float PromiseOf(const PairTally& pair) {
  if (pair.suspected() > 0) return 16;
  // A guarded pair is untracked whenever a window has missed its lock or barrier.
  if (pair.ordered() == 0 && pair.guarded() > 0) return pair.untracked() > 0 ? 0.3F : 0.1F;
  if (pair.ordered() + pair.untracked() == 0) return 0;
  const auto open = static_cast<float>(4 * pair.ordered() + pair.untracked());
  return std::clamp(4 * open / static_cast<float>(1 + 2 * pair.guarded()), 0.1F, 8.0F);
}

void AddDiscoveries(const BuildIndex& build, const Candidate& candidate,
                    const CandidateTally& tally, std::vector<Experiment>& discoveries) {
  absl::flat_hash_set<uint64_t> proven;
  for (const RaceTally& race : tally.races()) {
    proven.insert(LinePair(build, race.low(), race.high()));
  }
  const float weight = (1 + candidate.score()) * (tally.races().empty() ? 1 : 0.5F);
  absl::flat_hash_set<uint64_t> directed;
  for (const PairTally& pair : tally.pairs()) {
    directed.insert(pair.first());
    if (proven.contains(LinePair(build, pair.first(), pair.second()))) continue;
    const float promise = PromiseOf(pair);
    if (promise == 0) continue;
    Pause pause = promise < kPromising
                      ? BlindPause(pair.first(), pair.second(), pair.steered())
                      : DirectedPause(pair.first(), pair.second(), pair, pair.steered());
    if (pair.has_first_lock() && pair.steered() % 2 == 1) {
      *pause.mutable_before_lock() = pair.first_lock();
      pause.clear_skip();
    }
    if (pair.suspected() > 0 && pair.steered() % 3 == 1) pause.set_before_release(true);
    const bool forgets_lock =
        pair.first_unlocked() && pair.guarded() > 0 && pair.steered() % 3 != 2;
    pause.set_only_unlocked(forgets_lock && pause.elsewhere_case() == Pause::ELSEWHERE_NOT_SET);
    // A pair that nothing was seen to order is likely to race, and so is tried at many arrivals.
    if (pair.suspected() > 0 && pause.elsewhere_case() == Pause::ELSEWHERE_NOT_SET) {
      pause.set_repeats(tally.races().empty() ? kRepeatsForFirstRace : kRepeatsForFurtherRace);
    }
    // One failure says little against a suspect, whose partner may have gone to other objects.
    const float fade =
        pair.suspected() > 0 ? std::sqrt(Fade(pair.steered())) : Fade(pair.steered());
    discoveries.push_back({&candidate, std::move(pause), weight * promise * fade,
                           pair.steered() > 0 || promise < kPromising, pair.suspected() > 0,
                           pair.gap_micros()});
  }
  // On another schedule, a site may meet a partner that it has never met on the usual one.
  for (const SiteTally& site : tally.sites()) {
    if (site.trials() == 0 || directed.contains(site.site())) continue;
    discoveries.push_back({&candidate, BlindPause(site.site(), 0, site.steered_trials()),
                           weight * 0.25F * Fade(site.steered_trials()), true});
  }
}

// How likely it is to hurt when this site goes first. Null pointers crash at once; freed memory
// often still works.
float Menace(const Site& site) {
  if (site.kind() == FREE) return 2;
  const bool stores_null = site.kind() == WRITE && (absl::StrContains(site.text(), "= NULL") ||
                                                    absl::StrContains(site.text(), "= nullptr"));
  return stores_null ? 8 : 1;
}

uint64_t Attempts(const CandidateTally& tally, uint64_t paused, uint64_t partner, Order order) {
  const PairTally& pair = FindPair(tally, paused, partner);
  return order == ORDER_PAUSED_FIRST ? pair.paused_first_attempts() : pair.arriver_first_attempts();
}

void AddConfirmations(const BuildIndex& build, const Candidate& candidate,
                      const CandidateTally& tally, const RaceTally& race, uint64_t retries,
                      std::vector<Experiment>& confirmations) {
  for (const OrderTally& order : race.orders()) {
    const uint64_t failures = Failures(order.alone());
    const uint64_t survivals = order.alone().observed() - failures;
    Pause pause = RepeatOrder(tally, race, order);
    // A program that also fails undisturbed needs a longer run of failures.
    const uint64_t allowed = kConfirmations + std::min(failures, kConfirmations) + retries;
    if (Failures(order.forced()) == 0 || survivals > failures ||
        Attempts(tally, pause.site(), pause.partner(), pause.order()) > allowed) {
      continue;
    }
    const float evidence =
        static_cast<float>(Failures(order.forced()) + 4 * failures) /
        static_cast<float>(1 + order.forced().observed() - Failures(order.forced()));
    confirmations.push_back(
        {&candidate, std::move(pause),
         evidence * Menace(*build.FindSite(order.winner())) * (1 + candidate.score())});
  }
}

void AddHarmTrials(const BuildIndex& build, const Candidate& candidate, const CandidateTally& tally,
                   const RaceTally& race, uint64_t retries, std::vector<Experiment>& harm_trials) {
  // The site that came first is the one to pause, and the order not yet seen is the one to fear.
  const uint64_t first = race.examples(0).first().site();
  const uint64_t second = race.examples(0).second().site();
  const std::tuple<uint64_t, uint64_t, Order, float> ways[] = {
      {first, second, ORDER_ARRIVER_FIRST, 8},
      {first, second, ORDER_PAUSED_FIRST, 6},
      {second, first, ORDER_PAUSED_FIRST, 3},
      {second, first, ORDER_ARRIVER_FIRST, 2.5F}};
  for (const auto& [paused, partner, order, promise] : ways) {
    const uint64_t attempts = Attempts(tally, paused, partner, order);
    const uint64_t winner = order == ORDER_PAUSED_FIRST ? paused : partner;
    const float menace = Menace(*build.FindSite(winner));
    const bool known = std::ranges::any_of(race.orders(), [&](const OrderTally& tried) {
      return tried.winner() == winner && tried.forced().observed() >= kAttemptsPerOrder;
    });
    if (attempts < kAttemptsPerOrder + (known ? 0 : retries)) {
      harm_trials.push_back({&candidate, ForcingPause(tally, paused, partner, order, attempts),
                             promise * menace * (1 + candidate.score()) * Fade(attempts)});
    }
    if (first == second) break;
  }
}

}  // namespace

void AddExperiments(const BuildIndex& build, const Candidate& candidate,
                    const CandidateTally& tally, const ExecutionTally& executions,
                    Experiments& experiments) {
  AddDiscoveries(build, candidate, tally, experiments.discoveries);
  const uint64_t retries = executions.executions() / kExecutionsPerRetry;
  for (const RaceTally& race : tally.races()) {
    if (JudgeHarm(race, executions) != NO_HARM) continue;
    AddConfirmations(build, candidate, tally, race, retries, experiments.confirmations);
    AddHarmTrials(build, candidate, tally, race, retries, experiments.harm_trials);
  }
}

Pause ReplayPause(const CandidateTally& tally, const RaceTally& race) {
  const auto worst = std::ranges::max_element(race.orders(), {}, [](const OrderTally& order) {
    return std::pair(Failures(order.alone()), Failures(order.forced()));
  });
  if (worst != race.orders().end() && Failures(worst->forced()) > 0) {
    return RepeatOrder(tally, race, *worst);
  }
  return ForcingPause(tally, race.examples(0).first().site(), race.examples(0).second().site(),
                      ORDER_ARRIVER_FIRST, 0);
}

}  // namespace racehive
