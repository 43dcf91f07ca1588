#include "hive/dashboard/race_index.h"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hive/core/annotations.h"
#include "hive/dashboard/queries.h"
#include "hive/dashboard/rows.h"

namespace racehive::dashboard {
namespace {

Json SummarizeAccess(const AccessReport& access) {
  return {{"kind", AccessKind_Name(access.kind())},
          {"file", access.file()},
          {"line", access.line()},
          {"function", access.function()},
          {"text", access.text()}};
}

// Suppressed races come last, and harmful ones first.
void MarkAndSort(std::vector<ProvenRace>& races) {
  for (ProvenRace& race : races) {
    race.report.set_suppressed_by(SuppressingAnnotation(race.report));
    if (!race.report.suppressed_by().empty()) race.report.set_standing(SUPPRESSED);
  }
  std::ranges::stable_sort(races, {}, [](const ProvenRace& race) {
    const RaceReport& report = race.report;
    return std::tuple(report.standing() == SUPPRESSED, report.harm() != CRASH,
                      report.harm() != HANG);
  });
}

Json ToRow(const ProvenRace& proven, CandidateReport owner, size_t position) {
  const RaceReport& race = proven.report;
  std::set<int64_t> candidates;
  for (const ProvenRace::Source& source : proven.sources) {
    candidates.insert(static_cast<int64_t>(source.candidate->id()));
  }
  const std::vector<std::string> others(race.other_locations().begin(),
                                        race.other_locations().end());
  std::vector<std::string> search = others;
  search.insert(search.end(), {race.id(), owner.id(), race.location()});
  for (const AccessReport* access : {&race.first(), &race.second()}) {
    search.insert(search.end(), {access->file(), access->function(), access->text()});
  }
  const Json summary = {{"id", race.id()},
                        {"verdict", Verdict_Name(owner.verdict())},
                        {"location", race.location()},
                        {"otherLocations", others},
                        {"harm", Harm_Name(race.harm())},
                        {"suppressedBy", race.suppressed_by()},
                        {"proof", Proof_Name(race.proof())},
                        {"first", SummarizeAccess(race.first())},
                        {"second", SummarizeAccess(race.second())},
                        {"count", race.count()},
                        {"testers", race.testers()},
                        {"lastSeen", race.last_seen()}};
  *owner.add_races() = race;
  return {{"id", StoredId(ParseId(race.id()).value_or(0))},
          {"position", position},
          {"candidates", candidates},
          {"verdict", summary["verdict"]},
          {"harm", Harm_Name(race.harm())},
          {"suppressed", race.standing() == SUPPRESSED},
          {"files", Json::array({race.first().file(), race.second().file()})},
          {"search", absl::StrJoin(search, "\n")},
          {"first_seen", race.first_seen()},
          {"last_seen", race.last_seen()},
          {"summary", summary},
          {"report", absl::Base64Escape(owner.SerializeAsString())}};
}

// The tallies are read after the revision, so they are never older than what is recorded.
absl::Status IndexBuild(Database& database, Reporters& reporters, const Json& outdated) {
  const int64_t build = outdated["build"];
  RH_ASSIGN_OR_RETURN(const auto loaded, reporters.Get(build, outdated["modules"]));
  RH_ASSIGN_OR_RETURN(const Json proven, Rows(database, kRacesSql, "proven_candidates", {build}));
  std::vector<uint64_t> candidates;
  for (const Json& row : proven) candidates.push_back(row["id"].get<int64_t>());
  RH_ASSIGN_OR_RETURN(const BuildTally tally, LoadTally(database, build, candidates));

  std::vector<ProvenRace> races = loaded->reporter.Races(tally);
  MarkAndSort(races);
  Json rows = Json::array();
  CandidateReport owner;
  for (const ProvenRace& race : races) {
    if (owner.id() != FormatId(race.owner->id())) {
      owner = loaded->reporter.Describe(*race.owner, tally.candidates().at(race.owner->id()),
                                        kCrowdRules);
      owner.clear_sites();
    }
    rows.push_back(ToRow(race, owner, rows.size()));
  }
  return database.Transact([&](Transaction& tx) {
    const uint64_t accesses = loaded->index->list().summary().accesses();
    if (!Rows(tx, kRacesSql, "claim",
              {build, outdated["revision"], outdated["modules"], StoredId(accesses)})
             .empty()) {
      Rows(tx, kRacesSql, "replace", {outdated["project"], build, rows});
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status IndexRaces(Database& database, Reporters& reporters) {
  RH_ASSIGN_OR_RETURN(const Json builds, Rows(database, kRacesSql, "outdated_builds", {}));
  absl::Status status;
  for (const Json& build : builds) status.Update(IndexBuild(database, reporters, build));
  return status;
}

}  // namespace racehive::dashboard
