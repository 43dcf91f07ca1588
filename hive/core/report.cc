#include "hive/core/report.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace racehive {
namespace {

// The report's counts are 32 bits wide, so that JSON shows them as numbers.
uint32_t Saturate(uint64_t count) {
  return std::min<uint64_t>(count, std::numeric_limits<uint32_t>::max());
}

template <typename From, typename To>
void SetPlace(const From& place, To& message) {
  message.set_file(place.file());
  message.set_line(place.line());
  message.set_column(place.column());
  message.set_function(place.function());
}

Place PlaceOf(const AccessReport& access) {
  Place place;
  SetPlace(access, place);
  return place;
}

// The pair of lines, whichever came first.
auto LinesOf(const RaceReport& race) {
  using Line = std::pair<std::string_view, uint32_t>;
  const Line first(race.first().file(), race.first().line());
  const Line second(race.second().file(), race.second().line());
  return std::pair(std::min(first, second), std::max(first, second));
}

int Severity(Harm harm) { return harm == CRASH ? 2 : static_cast<int>(harm == HANG); }

uint64_t CountForcedFailures(const BuildTally& tally) {
  uint64_t failures = 0;
  for (const auto& [id, candidate] : tally.candidates()) {
    for (const RaceTally& race : candidate.races()) {
      for (const OrderTally& order : race.orders()) {
        failures += order.alone().crashes() + order.alone().hangs();
      }
    }
  }
  return std::min(failures, tally.executions().failed());
}

bool SameLines(const Places& a, const Places& b) {
  return std::ranges::equal(a, b, [](const Place& one, const Place& other) {
    return one.line() == other.line() && one.file() == other.file();
  });
}

// The first proof is the one shown. A later one is kept only if its stacks are new.
void AddProof(uint64_t id, Proof proof, AccessReport first, AccessReport second, RaceReport& race) {
  constexpr int kMaxOtherStacks = 8;
  const auto repeats = [&](const auto& kept) {
    const Places& a = kept.first().stack();
    const Places& b = kept.second().stack();
    return (SameLines(a, first.stack()) && SameLines(b, second.stack())) ||
           (SameLines(b, first.stack()) && SameLines(a, second.stack()));
  };
  const auto keep = [&](auto& pair) {
    *pair.mutable_first() = std::move(first);
    *pair.mutable_second() = std::move(second);
  };
  if (race.id().empty()) {
    race.set_id(FormatId(id));
    race.set_proof(proof);
    keep(race);
  } else if (race.other_stacks_size() < kMaxOtherStacks && !repeats(race) &&
             std::ranges::none_of(race.other_stacks(), repeats)) {
    keep(*race.add_other_stacks());
  }
}

std::string LocationOf(const RaceRecord& race, const Candidate& candidate,
                       const BuildIndex& build) {
  if (!candidate.mixed()) return candidate.location();
  // The same name, whichever came first.
  std::string name;
  for (const AccessRecord* access : {&race.first(), &race.second()}) {
    if (const Site* const site = build.FindSite(access->site())) {
      name = std::max(name, site->location());
    }
  }
  return name.empty() ? candidate.location() : name;
}

// `hits++` is two sites, and breaks a confinement once.
uint64_t CountViolations(const ProvenRace& violation) {
  absl::flat_hash_map<std::pair<const Candidate*, uint64_t>, uint64_t> by_site;
  uint64_t most = 0;
  for (const auto& [candidate, tally] : violation.sources) {
    uint64_t& count = by_site[{candidate, tally->examples(0).second().site()}];
    most = std::max(most, count += tally->occurrences());
  }
  return most;
}

// Fills in what the race's sources add up to.
void SumSources(const ExecutionTally& executions, ProvenRace& race) {
  RaceReport& report = race.report;
  uint64_t count = 0;
  int64_t first_seen = std::numeric_limits<int64_t>::max();
  int64_t last_seen = 0;
  absl::flat_hash_set<uint64_t> testers;
  absl::flat_hash_set<std::string> locations = {report.location()};
  for (const auto& [candidate, tally] : race.sources) {
    count += tally->occurrences();
    first_seen = std::min(first_seen, tally->sightings().first_seen());
    last_seen = std::max(last_seen, tally->sightings().last_seen());
    testers.insert(tally->sightings().testers().begin(), tally->sightings().testers().end());
    if (!candidate->mixed() && locations.insert(candidate->location()).second) {
      report.add_other_locations(candidate->location());
    }
  }
  report.set_count(Saturate(race.owner->confined() ? CountViolations(race) : count));
  report.set_testers(testers.size());
  report.set_first_seen(Saturate(first_seen));
  report.set_last_seen(Saturate(last_seen));

  std::ranges::stable_sort(race.sources, std::greater(), [&](const ProvenRace::Source& source) {
    return Severity(JudgeHarm(*source.tally, executions));
  });
  const Harm harm = JudgeHarm(*race.sources.front().tally, executions);
  if (harm != NO_HARM) report.set_harm(harm);
}

}  // namespace

Reporter::Reporter(const BuildIndex& build, std::vector<SymbolTable> symbols)
    : build_(build), symbolizer_(build.list(), std::move(symbols)), lines_(build.list()) {}

Report Reporter::MakeReport(const BuildTally& tally, const VerdictRules& rules) const {
  const CandidateList& list = build_.list();
  Report report;
  report.set_executions(Saturate(tally.executions().executions()));
  report.set_failed_executions(Saturate(tally.executions().failed()));
  report.set_forced_failures(Saturate(CountForcedFailures(tally)));
  report.set_build_id(FormatId(list.build_id()));
  report.set_root(list.root());
  *report.mutable_analysis() = list.summary();
  for (const Candidate& candidate : list.candidates()) {
    const auto found = tally.candidates().find(candidate.id());
    const bool tested = found != tally.candidates().end();
    *report.add_candidates() =
        Describe(candidate, tested ? found->second : CandidateTally::default_instance(), rules);
  }

  const auto report_of = [&](const Candidate* candidate) {
    return report.mutable_candidates(static_cast<int>(build_.Rank(candidate->id())) - 1);
  };
  for (ProvenRace& race : Races(tally)) {
    absl::flat_hash_set<const Candidate*> told = {race.owner};
    for (const ProvenRace::Source& source : race.sources) {
      if (told.insert(source.candidate).second) {
        report_of(source.candidate)->add_races_elsewhere(race.report.id());
      }
    }
    CandidateReport& owner = *report_of(race.owner);
    *(race.owner->confined() ? owner.add_violations() : owner.add_races()) = std::move(race.report);
  }

  const auto position = [](const CandidateReport* candidate) {
    return std::ranges::find(kVerdictOrder, candidate->verdict());
  };
  std::stable_sort(report.mutable_candidates()->pointer_begin(),
                   report.mutable_candidates()->pointer_end(),
                   [&](const CandidateReport* a, const CandidateReport* b) {
                     return position(a) < position(b);
                   });
  return report;
}

CandidateReport Reporter::Describe(const Candidate& candidate, const CandidateTally& tally,
                                   const VerdictRules& rules) const {
  CandidateReport report;
  report.set_id(FormatId(candidate.id()));
  report.set_location(candidate.location());
  report.set_verdict(JudgeCandidate(candidate, tally, rules));
  report.set_explanation(ExplainVerdict(candidate, report.verdict(), tally));
  report.set_rank(build_.Rank(candidate.id()));
  report.set_score(candidate.score());
  report.set_sharing(candidate.sharing());
  *report.mutable_reasons() = candidate.reasons();

  absl::flat_hash_map<uint64_t, uint64_t> trials;
  for (const SiteTally& site : tally.sites()) trials[site.site()] = site.trials();
  std::map<std::tuple<std::string_view, uint32_t, AccessKind>, SiteReport> lines;
  for (const uint64_t id : candidate.sites()) {
    const Site* const site = build_.FindSite(id);
    if (site == nullptr) continue;
    for (const Place& place : site->places()) {
      const auto [entry, added] = lines.try_emplace({place.file(), place.line(), site->kind()});
      SiteReport& line = entry->second;
      line.set_trials(std::max(line.trials(), Saturate(trials[id])));
      // Of a line's sites, the least protected is the one to show.
      if (!added && line.locks_size() <= site->locks_size()) continue;
      SetPlace(place, line);
      line.set_kind(site->kind());
      line.set_text(lines_.Text(place));
      line.set_call(site->call());
      line.set_unsanitized(site->unsanitized());
      if (candidate.confined()) line.set_violation_id(FormatId(lines_.ViolationId(place)));
      *line.mutable_locks() = site->locks();
    }
  }
  for (auto& [key, line] : lines) *report.add_sites() = std::move(line);
  return report;
}

std::vector<ProvenRace> Reporter::Races(const BuildTally& tally) const {
  std::map<uint32_t, ProvenRace::Source> racy;
  for (const auto& [id, candidate_tally] : tally.candidates()) {
    const Candidate* const candidate = build_.FindCandidate(id);
    if (candidate != nullptr && !candidate_tally.races().empty()) {
      racy[build_.Rank(id)] = {.candidate = candidate};
    }
  }

  std::vector<ProvenRace> races;
  absl::flat_hash_map<uint64_t, size_t> positions;
  for (auto& [rank, source] : racy) {
    for (const RaceTally& pair : tally.candidates().at(source.candidate->id()).races()) {
      source.tally = &pair;
      for (const RaceRecord& example : pair.examples()) {
        AccessReport first = DescribeAccess(example.first());
        AccessReport second = DescribeAccess(example.second());
        const uint64_t id = source.candidate->confined()
                                ? lines_.ViolationId(PlaceOf(second))
                                : lines_.RaceId(PlaceOf(first), PlaceOf(second));
        const auto [position, added] = positions.try_emplace(id, races.size());
        if (added) races.emplace_back();
        ProvenRace& race = races[position->second];
        if (added || (race.owner->mixed() && !source.candidate->mixed())) {
          race.owner = source.candidate;
          race.report.set_location(LocationOf(example, *race.owner, build_));
        }
        AddProof(id, example.proof(), std::move(first), std::move(second), race.report);
        if (added || race.sources.back().tally != &pair) race.sources.push_back(source);
      }
    }
  }
  for (ProvenRace& race : races) SumSources(tally.executions(), race);
  std::ranges::sort(races, {}, [this](const ProvenRace& race) {
    return std::pair(build_.Rank(race.owner->id()), LinesOf(race.report));
  });
  return races;
}

absl::StatusOr<ProvenRace> Reporter::FindRace(const BuildTally& tally, std::string_view id) const {
  const std::string prefix = absl::AsciiStrToLower(absl::StripAsciiWhitespace(id));
  std::vector<ProvenRace> races = Races(tally);
  std::erase_if(races, [&](const ProvenRace& race) {
    return prefix.empty() || !race.report.id().starts_with(prefix);
  });
  if (races.empty()) {
    return absl::NotFoundError(absl::StrCat("no proven race of this build has the id '", id, "'"));
  }
  if (races.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(races.size(), " races have an id that starts with '", id, "'"));
  }
  return std::move(races.front());
}

AccessReport Reporter::DescribeAccess(const AccessRecord& access) const {
  const Site* const found = build_.FindSite(access.site());
  const Site& site = found == nullptr ? Site::default_instance() : *found;
  AccessReport report;
  *report.mutable_stack() = symbolizer_.Resolve(access.stack());
  *report.mutable_thread_origin() = symbolizer_.Resolve(access.thread_origin());
  const Place place = symbolizer_.Locate(found, report.stack(), report.thread_origin());
  SetPlace(place, report);
  report.set_text(lines_.Text(place));
  report.set_call(site.call());
  report.set_unsanitized(site.unsanitized());
  report.set_kind(access.kind());
  report.set_size(access.size());
  report.set_thread(access.thread());
  report.set_main_thread(access.main_thread());
  if (report.stack().empty()) *report.add_stack() = place;
  for (const Frame& frame : access.stack()) {
    const std::string_view module = symbolizer_.ModuleName(frame);
    if (!module.empty() && !std::ranges::contains(report.modules(), module)) {
      report.add_modules(module);
    }
  }
  for (const HeldLock& held : access.locks()) {
    LockReport& lock = *report.add_locks();
    lock.set_number(held.number());
    lock.set_shared(held.shared());
    *lock.mutable_taken() = symbolizer_.Locate(nullptr, symbolizer_.Resolve(held.stack()));
    // The runtime knows locks by number and the analysis by name; only a lone one surely matches.
    if (access.locks_size() == 1 && site.locks_size() == 1) lock.set_name(site.locks(0));
  }
  return report;
}

}  // namespace racehive
