#include "agent/trial_log.h"

#include <algorithm>
#include <optional>

#include "absl/algorithm/container.h"
#include "proto/pair_observation.h"

namespace racehive {
namespace {

using control::EventKind;

constexpr size_t kRecordsPerPair = 16;
constexpr size_t kPairsWithManyRecords = 16;
constexpr size_t kViolationsWithManyRecords = 256;
constexpr size_t kPairsPerCandidate = 4096;

static_assert(static_cast<int>(abi::Mode::kWrite) == WRITE &&
              static_cast<int>(abi::Mode::kAtomicRead) == ATOMIC_READ &&
              static_cast<int>(abi::Mode::kAtomicWrite) == ATOMIC_WRITE &&
              static_cast<int>(abi::Mode::kFree) == FREE);

static_assert(static_cast<int>(control::Proof::kCollision) == COLLISION &&
              static_cast<int>(control::Proof::kConfinement) == CONFINEMENT);

uint32_t SaturatedSum(uint32_t a, uint32_t b) {
  return std::min<uint64_t>(uint64_t{a} + b, UINT32_MAX);
}

std::optional<Frame> Convert(control::Frame frame, const EventSource& source) {
  if (frame == 0 || control::ModuleOf(frame) >= source.modules.size()) return std::nullopt;
  Frame result;
  result.set_module(source.modules[control::ModuleOf(frame)]);
  result.set_offset(control::OffsetOf(frame));
  return result;
}

void Convert(const control::Stack& stack, const EventSource& source,
             google::protobuf::RepeatedPtrField<Frame>& frames) {
  for (const control::Frame frame :
       std::span(stack.frames, std::min<uint64_t>(stack.depth, control::kStackDepth))) {
    if (const auto converted = Convert(frame, source)) *frames.Add() = *converted;
  }
}

AccessRecord Convert(const control::Access& access, const EventSource& source) {
  AccessRecord record;
  record.set_site(access.site);
  record.set_kind(static_cast<AccessKind>(std::min(access.mode, abi::Mode::kFree)));
  record.set_size(access.size);
  record.set_thread(access.thread);
  record.set_main_thread(access.main_thread != 0);
  Convert(access.stack, source, *record.mutable_stack());
  Convert(access.thread_origin, source, *record.mutable_thread_origin());
  for (const control::HeldLock& lock :
       std::span(access.locks, std::min<uint32_t>(access.lock_count, control::kHeldLocks))) {
    HeldLock& held = *record.add_locks();
    held.set_number(std::min(lock.number, 2 * control::kHeldLocks));
    held.set_shared(lock.shared != 0);
    if (const auto taken = Convert(lock.taken, source)) *held.add_stack() = *taken;
  }
  return record;
}

void AddToSite(const control::Event& event, SiteObservation& site) {
  site.set_site(event.site);
  if (event.kind == EventKind::kReachedByAnother) site.set_many_threads(true);
  if (event.kind != EventKind::kTimeout) return;
  site.set_timeouts(SaturatedSum(site.timeouts(), 1));
  site.set_longest_timeout_micros(std::max(site.longest_timeout_micros(), event.amount));
}

void AddToPair(const control::Event& event, const EventSource& source, PairObservation& pair) {
  pair.set_first(event.site);
  pair.set_second(event.other);
  if (event.kind == EventKind::kGuarded) {
    return pair.set_guarded(SaturatedSum(pair.guarded(), event.amount));
  }
  if (event.kind == EventKind::kViolated) {
    return pair.set_violated(SaturatedSum(pair.violated(), event.amount));
  }
  const double micros = source.micros_per_tick * (1 << control::kGapShift) * event.gap;
  const auto gap = static_cast<uint32_t>(std::min<double>(micros, UINT32_MAX));
  if (OnlyGuarded(pair) || gap < pair.gap_micros()) {
    pair.set_gap_micros(gap);
    pair.set_earlier_arrivals(event.earlier_arrivals);
  }
  if (const auto lock = Convert(event.first_lock, source)) *pair.mutable_first_lock() = *lock;
  if (event.first_lock == 0 && event.kind != EventKind::kUntracked) pair.set_first_unlocked(true);
  switch (event.kind) {
    case EventKind::kOrdered:
      return pair.set_ordered(SaturatedSum(pair.ordered(), event.amount));
    case EventKind::kSuspected:
      return pair.set_suspected(SaturatedSum(pair.suspected(), event.amount));
    case EventKind::kRaced:
      return pair.set_raced(SaturatedSum(pair.raced(), event.amount));
    default:
      return pair.set_untracked(SaturatedSum(pair.untracked(), event.amount));
  }
}

}  // namespace

void TrialLog::Assign(const Assignment& assignment) {
  earlier_candidates_of_ = std::exchange(candidates_of_, {});
  every_site_ = assignment.every_site();
  // A pause that has happened stays, to be reported with what it found.
  absl::erase_if(pauses_, [&](const auto& entry) {
    const auto seen = seen_.find(entry.first);
    return seen == seen_.end() || !HasPaused(seen->second, entry.second.site());
  });
  for (const Task& task : assignment.tasks()) {
    for (const uint64_t site : task.sites()) candidates_of_[site].push_back(task.candidate());
    for (const Pause& pause : task.pauses()) pauses_.emplace(task.candidate(), pause);
  }
}

absl::InlinedVector<uint64_t, 2> TrialLog::CandidatesOf(uint64_t site, uint64_t other) const {
  if (every_site_) return {0};
  absl::InlinedVector<uint64_t, 2> common;
  for (const SiteMap* map : {&candidates_of_, &earlier_candidates_of_}) {
    const auto first = map->find(site);
    const auto second = map->find(other);
    if (first == map->end() || second == map->end()) continue;
    if (site == other) return first->second;
    for (const uint64_t candidate : first->second) {
      if (absl::c_linear_search(second->second, candidate)) common.push_back(candidate);
    }
    if (!common.empty()) break;
  }
  return common;
}

void TrialLog::Add(const control::Event& event, const EventSource& source) {
  if (event.kind <= EventKind::kTimeout) {
    for (const uint64_t candidate : CandidatesOf(event.site, event.site)) {
      AddToSite(event, seen_[candidate].sites[event.site]);
    }
  } else if (event.kind >= EventKind::kUntracked && event.kind <= EventKind::kViolated) {
    for (const uint64_t candidate : CandidatesOf(event.site, event.other)) {
      auto& pairs = seen_[candidate].pairs;
      const SitePair key(event.site, event.other);
      if (pairs.size() < kPairsPerCandidate || every_site_ || pairs.contains(key)) {
        AddToPair(event, source, pairs[key]);
      }
    }
  }
}

void TrialLog::Add(const control::Race& race, const EventSource& source) {
  RaceRecord record;
  record.set_proof(static_cast<Proof>(
      std::clamp(race.proof, control::Proof::kCollision, control::Proof::kConfinement)));
  *record.mutable_first() = Convert(race.first, source);
  *record.mutable_second() = Convert(race.second, source);
  for (const uint64_t candidate : CandidatesOf(race.first.site, race.second.site)) {
    Seen& seen = seen_[candidate];
    std::vector<RaceRecord>& records = seen.races[{race.first.site, race.second.site}];
    // One candidate's evidence must fit in one report.
    const bool crowded = seen.races.size() > kPairsWithManyRecords && !every_site_;
    size_t most = crowded ? 1 : kRecordsPerPair;
    if (record.proof() == CONFINEMENT) {
      most = ++seen.violations > kViolationsWithManyRecords ? 1 : control::kStacksPerViolation;
    }
    if (records.size() < most) records.push_back(record);
  }
}

bool TrialLog::HasPaused(const Seen& seen, uint64_t site) {
  const auto found = seen.sites.find(site);
  if (found != seen.sites.end() && found->second.timeouts() > 0) return true;
  for (auto race = seen.races.lower_bound({site, 0});
       race != seen.races.end() && race->first.first == site; ++race) {
    if (absl::c_any_of(race->second, [](const auto& one) { return one.proof() == COLLISION; })) {
      return true;
    }
  }
  return false;
}

void TrialLog::Take(bool pauses_affordable, Evidence& evidence) {
  if (pauses_affordable) {
    for (const auto& [candidate, pause] : pauses_) seen_[candidate];
  }
  for (auto& [candidate, seen] : seen_) {
    Observation& observation = *evidence.add_observations();
    observation.set_candidate(candidate);
    for (auto [entry, end] = pauses_.equal_range(candidate); entry != end; ++entry) {
      if (pauses_affordable || HasPaused(seen, entry->second.site())) {
        *observation.add_pauses() = entry->second;
      }
    }
    for (auto& [id, site] : seen.sites) *observation.add_sites() = std::move(site);
    for (auto& [key, pair] : seen.pairs) *observation.add_pairs() = std::move(pair);
    for (auto& [key, records] : seen.races) {
      for (RaceRecord& record : records) *observation.add_races() = std::move(record);
    }
  }
  seen_.clear();
}

}  // namespace racehive
