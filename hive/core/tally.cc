#include "hive/core/tally.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "hive/core/report_words.h"
#include "proto/pair_observation.h"

namespace racehive {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

constexpr int kExamples = 8;
// Each line that breaks a confinement through one site of a library needs an example of its own.
constexpr int kViolationExamples = 64;
constexpr uint32_t kMostExecutions = 1'000'000;

auto Key(const SiteTally& site) { return site.site(); }
auto Key(const PairTally& pair) { return std::pair(pair.first(), pair.second()); }
auto Key(const RaceTally& race) { return std::pair(race.low(), race.high()); }
auto Key(const OrderTally& order) { return std::pair(order.winner(), order.paused()); }

void Merge(const SiteTally& from, SiteTally& into);
void Merge(const PairTally& from, PairTally& into);
void Merge(const RaceTally& from, RaceTally& into);
void Merge(const OrderTally& from, OrderTally& into);

// Keeps `list` sorted, with one entry for each key.
template <typename T>
void MergeInto(const T& entry, Repeated<T>& list) {
  const auto found = std::partition_point(list.begin(), list.end(),
                                          [&](const T& other) { return Key(other) < Key(entry); });
  if (found != list.end() && Key(*found) == Key(entry)) return Merge(entry, *found);
  const auto position = found - list.begin();
  *list.Add() = entry;
  std::rotate(list.pointer_begin() + position, list.pointer_end() - 1, list.pointer_end());
}

void Merge(const ExitCounts& from, ExitCounts& into) {
  into.set_observed(into.observed() + from.observed());
  into.set_crashes(into.crashes() + from.crashes());
  into.set_hangs(into.hangs() + from.hangs());
}

void Merge(const Sightings& from, Sightings& into) {
  into.set_first_seen(into.trials() == 0 ? from.first_seen()
                                         : std::min(into.first_seen(), from.first_seen()));
  into.set_last_seen(std::max(into.last_seen(), from.last_seen()));
  into.set_trials(into.trials() + from.trials());
  std::vector<uint64_t> testers;
  absl::c_set_union(into.testers(), from.testers(), std::back_inserter(testers));
  testers.resize(std::min<size_t>(testers.size(), kCountedTesters));
  into.mutable_testers()->Assign(testers.begin(), testers.end());
}

void Merge(const SiteTally& from, SiteTally& into) {
  into.set_trials(into.trials() + from.trials());
  into.set_steered_trials(into.steered_trials() + from.steered_trials());
  into.set_timeouts(into.timeouts() + from.timeouts());
  into.set_longest_timeout_micros(
      std::max(into.longest_timeout_micros(), from.longest_timeout_micros()));
}

void Merge(const PairTally& from, PairTally& into) {
  into.set_untracked(into.untracked() + from.untracked());
  into.set_ordered(into.ordered() + from.ordered());
  into.set_suspected(into.suspected() + from.suspected());
  into.set_guarded(into.guarded() + from.guarded());
  into.set_steered(into.steered() + from.steered());
  into.set_paused_first_attempts(into.paused_first_attempts() + from.paused_first_attempts());
  into.set_arriver_first_attempts(into.arriver_first_attempts() + from.arriver_first_attempts());
  // The two describe one occurrence, so they are chosen together.
  const auto occurrence = [](const PairTally& pair) {
    return std::tuple(!pair.has_gap_micros(), pair.gap_micros(), pair.earlier_arrivals());
  };
  if (occurrence(from) < occurrence(into)) {
    into.set_gap_micros(from.gap_micros());
    into.set_earlier_arrivals(from.earlier_arrivals());
  }
  const auto lock = [](const PairTally& pair) {
    return std::tuple(!pair.has_first_lock(), pair.first_lock().module(),
                      pair.first_lock().offset());
  };
  if (lock(from) < lock(into)) *into.mutable_first_lock() = from.first_lock();
  into.set_first_unlocked(into.first_unlocked() || from.first_unlocked());
}

void Merge(const OrderTally& from, OrderTally& into) {
  Merge(from.forced(), *into.mutable_forced());
  if (from.has_alone()) Merge(from.alone(), *into.mutable_alone());
}

// A site inside a library template serves many of the user's lines, which only its stack tells
// apart.
std::vector<uint64_t> StacksOf(const RaceRecord& race) {
  const auto offsets = [](const AccessRecord& access) {
    std::vector<uint64_t> all = {access.site()};
    for (const Frame& frame : access.stack()) all.push_back(frame.module() + frame.offset());
    return all;
  };
  std::vector<uint64_t> low = offsets(race.first());
  std::vector<uint64_t> high = offsets(race.second());
  if (high < low) low.swap(high);
  low.insert(low.end(), high.begin(), high.end());
  return low;
}

// A total order, so that the examples kept do not depend on when they came.
bool Better(const RaceRecord& a, const RaceRecord& b) {
  const auto rank = [](const RaceRecord& race) {
    const int depth = std::min(race.first().stack_size(), race.second().stack_size());
    return std::tuple(depth < 2, race.proof() != COLLISION, -depth);
  };
  if (rank(a) != rank(b)) return rank(a) < rank(b);
  return a.SerializeAsString() < b.SerializeAsString();
}

void AddExample(const RaceRecord& example, Repeated<RaceRecord>& examples) {
  const std::vector<uint64_t> stacks = StacksOf(example);
  const auto same =
      absl::c_find_if(examples, [&](const RaceRecord& old) { return StacksOf(old) == stacks; });
  if (same == examples.end()) {
    *examples.Add() = example;
  } else if (Better(example, *same)) {
    *same = example;
  } else {
    return;
  }
  std::sort(examples.pointer_begin(), examples.pointer_end(),
            [](const RaceRecord* a, const RaceRecord* b) { return Better(*a, *b); });
  const int most = example.proof() == CONFINEMENT ? kViolationExamples : kExamples;
  if (examples.size() > most) examples.RemoveLast();
}

void Merge(const RaceTally& from, RaceTally& into) {
  for (const RaceRecord& example : from.examples()) AddExample(example, *into.mutable_examples());
  into.set_occurrences(into.occurrences() + from.occurrences());
  if (from.has_sightings()) Merge(from.sightings(), *into.mutable_sightings());
  for (const OrderTally& order : from.orders()) MergeInto(order, *into.mutable_orders());
}

Sightings OneSighting(const Origin& origin) {
  Sightings sighting;
  sighting.set_trials(1);
  sighting.add_testers(origin.tester);
  sighting.set_first_seen(absl::ToUnixSeconds(origin.received));
  sighting.set_last_seen(sighting.first_seen());
  return sighting;
}

ExitCounts OneExit(ExitKind exit) {
  ExitCounts counts;
  counts.set_observed(1);
  counts.set_crashes(exit == EXIT_CRASH);
  counts.set_hangs(exit == EXIT_HANG);
  return counts;
}

std::pair<uint64_t, uint64_t> Unordered(uint64_t a, uint64_t b) { return std::minmax(a, b); }

bool ReachedBothSides(const BuildIndex& build, const Observation& seen) {
  if (!seen.pairs().empty() || !seen.races().empty()) return true;
  return absl::c_any_of(seen.sites(), [&](const SiteObservation& site) {
    const AccessKind kind = build.FindSite(site.site())->kind();
    return words::Writes(kind) && (seen.sites_size() > 1 || site.many_threads());
  });
}

void AddSitesAndPairs(const Observation& seen, CandidateTally& tally) {
  for (const SiteObservation& site : seen.sites()) {
    SiteTally entry;
    entry.set_site(site.site());
    entry.set_trials(1);
    entry.set_timeouts(site.timeouts());
    entry.set_longest_timeout_micros(site.longest_timeout_micros());
    MergeInto(entry, *tally.mutable_sites());
  }
  for (const PairObservation& pair : seen.pairs()) {
    PairTally entry;
    entry.set_first(pair.first());
    entry.set_second(pair.second());
    entry.set_untracked(pair.untracked() > 0);
    entry.set_ordered(pair.ordered() > 0);
    entry.set_suspected(pair.suspected() > 0);
    entry.set_guarded(pair.guarded() > 0);
    if (!OnlyGuarded(pair)) {
      entry.set_gap_micros(pair.gap_micros());
      entry.set_earlier_arrivals(pair.earlier_arrivals());
      entry.set_first_unlocked(pair.first_unlocked());
    }
    if (pair.has_first_lock()) *entry.mutable_first_lock() = pair.first_lock();
    MergeInto(entry, *tally.mutable_pairs());
  }
}

void AddPauses(const Observation& seen, CandidateTally& tally) {
  for (const Pause& pause : seen.pauses()) {
    if (pause.partner() == 0) {
      SiteTally entry;
      entry.set_site(pause.site());
      entry.set_steered_trials(1);
      MergeInto(entry, *tally.mutable_sites());
      continue;
    }
    PairTally entry;
    entry.set_first(pause.site());
    entry.set_second(pause.partner());
    entry.set_steered(pause.order() == ORDER_NATURAL);
    entry.set_paused_first_attempts(pause.order() == ORDER_PAUSED_FIRST);
    entry.set_arriver_first_attempts(pause.order() == ORDER_ARRIVER_FIRST);
    MergeInto(entry, *tally.mutable_pairs());
  }
}

void AddForcedOrders(const Evidence& evidence, RaceTally& race) {
  if (evidence.exit() == EXIT_UNOBSERVED || evidence.forced().empty()) return;
  // A crash may come long after its cause, so the order of several forced races says little.
  const bool alone = absl::c_all_of(evidence.forced(), [&](const ForcedOrder& forced) {
    return Unordered(forced.winner(), forced.loser()) == Key(race);
  });
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> counted;
  for (const ForcedOrder& forced : evidence.forced()) {
    if (Unordered(forced.winner(), forced.loser()) != Key(race)) continue;
    if (!counted.emplace(forced.winner(), forced.paused()).second) continue;
    OrderTally order;
    order.set_winner(forced.winner());
    order.set_paused(forced.paused());
    *order.mutable_forced() = OneExit(evidence.exit());
    if (alone) *order.mutable_alone() = order.forced();
    MergeInto(order, *race.mutable_orders());
  }
}

RaceTally OneRace(const RaceRecord& record) {
  RaceTally entry;
  const auto [low, high] = Unordered(record.first().site(), record.second().site());
  entry.set_low(low);
  entry.set_high(high);
  *entry.add_examples() = record;
  return entry;
}

void AddRaces(const Evidence& evidence, const Observation& seen, const Origin& origin,
              CandidateTally& tally) {
  Repeated<RaceTally> races;
  for (const RaceRecord& record : seen.races()) {
    if (record.proof() != CONFINEMENT) MergeInto(OneRace(record), races);
  }
  for (RaceTally& race : races) {
    uint64_t occurrences = 0;
    for (const PairObservation& pair : seen.pairs()) {
      if (Unordered(pair.first(), pair.second()) == Key(race)) occurrences += pair.raced();
    }
    race.set_occurrences(std::max<uint64_t>(occurrences, 1));
    *race.mutable_sightings() = OneSighting(origin);
    AddForcedOrders(evidence, race);
    MergeInto(race, *tally.mutable_races());
  }
}

// The sites of a confined object may also race, which is another candidate's business.
void AddViolations(const BuildIndex& build, Observation seen, const Origin& origin,
                   CandidateTally& tally) {
  Repeated<RaceTally> violations;
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> recorded;
  for (const RaceRecord& record : seen.races()) {
    if (record.proof() != CONFINEMENT) continue;
    recorded.emplace(record.first().site(), record.second().site());
    MergeInto(OneRace(record), violations);
  }
  for (const PairObservation& pair : seen.pairs()) {
    if (pair.violated() == 0) continue;
    // A burst of violations can outrun the room for their stacks, and each must still be listed.
    RaceTally entry;
    if (!recorded.contains({pair.first(), pair.second()})) {
      RaceRecord& bare = *entry.add_examples();
      bare.set_proof(CONFINEMENT);
      bare.mutable_first()->set_site(pair.first());
      bare.mutable_second()->set_site(pair.second());
      bare.mutable_second()->set_kind(build.FindSite(pair.second())->kind());
    }
    entry.set_low(std::min(pair.first(), pair.second()));
    entry.set_high(std::max(pair.first(), pair.second()));
    entry.set_occurrences(pair.violated());
    MergeInto(entry, violations);
  }
  for (RaceTally& violation : violations) {
    violation.set_occurrences(std::max<uint64_t>(violation.occurrences(), 1));
    *violation.mutable_sightings() = OneSighting(origin);
    MergeInto(violation, *tally.mutable_races());
  }
  seen.clear_pairs();
  AddSitesAndPairs(seen, tally);
  // A declaration and an access, at the least.
  if (seen.sites_size() < 2 && violations.empty()) return;
  Merge(OneSighting(origin), *tally.mutable_reached());
  if (violations.empty()) tally.set_never_shared(tally.never_shared() + 1);
}

void AddObservation(const BuildIndex& build, const Evidence& evidence, const Observation& seen,
                    const Origin& origin, CandidateTally& tally) {
  tally.set_trials(tally.trials() + 1);
  if (build.FindCandidate(seen.candidate())->confined()) {
    return AddViolations(build, seen, origin, tally);
  }
  AddSitesAndPairs(seen, tally);
  AddPauses(seen, tally);
  AddRaces(evidence, seen, origin, tally);

  const bool timed_out =
      absl::c_any_of(seen.sites(), [](const SiteObservation& site) { return site.timeouts() > 0; });
  const bool collided = absl::c_any_of(
      seen.races(), [](const RaceRecord& race) { return race.proof() == COLLISION; });
  if ((timed_out || collided) && (evidence.exit() == EXIT_CRASH || evidence.exit() == EXIT_HANG)) {
    tally.set_failures_after_steering(tally.failures_after_steering() + 1);
  }
  if (!ReachedBothSides(build, seen)) return;
  Merge(OneSighting(origin), *tally.mutable_reached());
  if (!seen.races().empty()) return;
  if (seen.pairs().empty()) {
    tally.set_never_shared(tally.never_shared() + 1);
  } else if (timed_out || absl::c_all_of(seen.pairs(), OnlyGuarded)) {
    tally.set_ordered_when_steered(tally.ordered_when_steered() + 1);
  }
  if (absl::c_any_of(seen.pairs(), [](const auto& pair) { return pair.suspected() > 0; })) {
    tally.set_suspected(tally.suspected() + 1);
  }
}

absl::Status CheckObservation(const Candidate& candidate, const Observation& seen) {
  const absl::flat_hash_set<uint64_t> known(candidate.sites().begin(), candidate.sites().end());
  std::vector<uint64_t> named;
  for (const SiteObservation& site : seen.sites()) named.push_back(site.site());
  for (const PairObservation& pair : seen.pairs()) {
    named.insert(named.end(), {pair.first(), pair.second()});
  }
  for (const Pause& pause : seen.pauses()) {
    named.push_back(pause.site());
    if (pause.partner() != 0) named.push_back(pause.partner());
  }
  for (const RaceRecord& race : seen.races()) {
    if (race.proof() == NO_PROOF || !Proof_IsValid(race.proof())) {
      return absl::InvalidArgumentError("the evidence holds a race with no proof");
    }
    named.insert(named.end(), {race.first().site(), race.second().site()});
  }
  for (const uint64_t site : named) {
    if (known.contains(site)) continue;
    return absl::InvalidArgumentError(
        absl::StrFormat("candidate %016x has no site %016x", candidate.id(), site));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckEvidence(const BuildIndex& build, const Evidence& evidence) {
  if (evidence.executions() > kMostExecutions) {
    return absl::InvalidArgumentError("the report counts too many executions");
  }
  absl::flat_hash_set<uint64_t> observed;
  for (const Observation& seen : evidence.observations()) {
    const Candidate* candidate = build.FindCandidate(seen.candidate());
    if (candidate == nullptr) {
      return absl::InvalidArgumentError(
          absl::StrFormat("the build has no candidate %016x", seen.candidate()));
    }
    if (!observed.insert(seen.candidate()).second) {
      return absl::InvalidArgumentError(
          absl::StrFormat("candidate %016x is observed twice in one report", seen.candidate()));
    }
    if (absl::Status status = CheckObservation(*candidate, seen); !status.ok()) return status;
  }
  return absl::OkStatus();
}

void AddEvidence(const BuildIndex& build, const Evidence& evidence, const Origin& origin,
                 BuildTally& tally) {
  ExecutionTally executions;
  executions.set_executions(evidence.executions());
  if (evidence.exit() != EXIT_UNOBSERVED) {
    executions.set_failed(evidence.exit() == EXIT_CLEAN ? 0 : std::min(evidence.executions(), 1U));
    if (!evidence.steered()) *executions.mutable_unsteered() = OneExit(evidence.exit());
  }
  executions.set_cpu_micros(evidence.cpu_micros());
  executions.set_overhead_micros(evidence.overhead_micros());
  Merge(executions, *tally.mutable_executions());
  for (const Observation& seen : evidence.observations()) {
    AddObservation(build, evidence, seen, origin, (*tally.mutable_candidates())[seen.candidate()]);
  }
}

void Merge(const ExecutionTally& from, ExecutionTally& into) {
  into.set_executions(into.executions() + from.executions());
  into.set_failed(into.failed() + from.failed());
  if (from.has_unsteered()) Merge(from.unsteered(), *into.mutable_unsteered());
  into.set_cpu_micros(into.cpu_micros() + from.cpu_micros());
  into.set_overhead_micros(into.overhead_micros() + from.overhead_micros());
}

void Merge(const CandidateTally& from, CandidateTally& into) {
  into.set_trials(into.trials() + from.trials());
  if (from.has_reached()) Merge(from.reached(), *into.mutable_reached());
  into.set_never_shared(into.never_shared() + from.never_shared());
  into.set_ordered_when_steered(into.ordered_when_steered() + from.ordered_when_steered());
  into.set_suspected(into.suspected() + from.suspected());
  into.set_failures_after_steering(into.failures_after_steering() + from.failures_after_steering());
  for (const SiteTally& site : from.sites()) MergeInto(site, *into.mutable_sites());
  for (const PairTally& pair : from.pairs()) MergeInto(pair, *into.mutable_pairs());
  for (const RaceTally& race : from.races()) MergeInto(race, *into.mutable_races());
}

void Merge(const BuildTally& from, BuildTally& into) {
  if (from.has_executions()) Merge(from.executions(), *into.mutable_executions());
  for (const auto& [id, candidate] : from.candidates()) {
    Merge(candidate, (*into.mutable_candidates())[id]);
  }
}

}  // namespace racehive
