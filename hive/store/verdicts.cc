#include "hive/store/verdicts.h"

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "hive/core/tally.h"
#include "hive/core/verdict.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

constexpr size_t kRowsPerStatement = 2000;

int64_t Count(uint64_t count) {
  return Signed(std::min<uint64_t>(count, std::numeric_limits<int64_t>::max()));
}

Harm WorstHarm(const CandidateTally& tally, const ExecutionTally& executions) {
  Harm worst = NO_HARM;
  for (const RaceTally& race : tally.races()) {
    const Harm harm = JudgeHarm(race, executions);
    if (harm == CRASH || worst == NO_HARM) worst = harm;
  }
  return worst;
}

// Rows of the table `candidates`, as parallel arrays.
struct Rows {
  std::vector<int64_t> ids;
  std::vector<pqxx::bytes> tallies;
  std::vector<std::string> verdicts;
  std::vector<std::string> harms;
  std::vector<int64_t> reached;
  std::vector<int> provers;
  std::vector<int64_t> first_proven;
  std::vector<int64_t> last_proven;

  void Add(const Candidate& candidate, const CandidateTally& tally, Harm harm) {
    std::set<uint64_t> testers;
    std::set<int64_t> times;
    for (const RaceTally& race : tally.races()) {
      testers.insert(race.sightings().testers().begin(), race.sightings().testers().end());
      times.insert({race.sightings().first_seen(), race.sightings().last_seen()});
    }
    ids.push_back(Signed(candidate.id()));
    tallies.push_back(Serialize(tally));
    verdicts.emplace_back(Verdict_Name(JudgeCandidate(candidate, tally, kCrowdRules)));
    harms.emplace_back(Harm_Name(harm));
    reached.push_back(Count(tally.reached().trials()));
    provers.push_back(std::min(static_cast<int>(testers.size()), kCountedTesters));
    first_proven.push_back(times.empty() ? 0 : *times.begin());
    last_proven.push_back(times.empty() ? 0 : *times.rbegin());
  }

  void Flush(Transaction& tx, int64_t build, int64_t revision) {
    if (ids.empty()) return;
    Run(tx, kFoldSql, "save_candidates", build, revision, ids, tallies, verdicts, harms, reached,
        provers, first_proven, last_proven);
    *this = {};
  }
};

// Merges in what is stored, and adds the true races whose harm has changed with the executions.
void AddStored(Transaction& tx, int64_t build, BuildTally& tally) {
  auto& candidates = *tally.mutable_candidates();
  std::vector<int64_t> changed;
  for (const auto& [id, added] : candidates) changed.push_back(Signed(id));
  CandidateTally stored;
  for (const pqxx::row_ref row : Run(tx, kFoldSql, "to_judge", build, changed)) {
    Parse(row[1], stored);
    const uint64_t id = Unsigned(row[0]);
    if (candidates.contains(id) ||
        row[2].view() != Harm_Name(WorstHarm(stored, tally.executions()))) {
      Merge(stored, candidates[id]);
    }
  }
}

}  // namespace

void SaveVerdicts(Transaction& tx, int64_t build, const BuildIndex& index, BuildTally tally,
                  int64_t reports, TallyIs extent) {
  if (extent == TallyIs::kAddition) {
    AddStored(tx, build, tally);
  } else {
    // Those that are left with no evidence get an empty tally.
    for (const pqxx::row_ref row : Run(tx, kFoldSql, "tallied", build)) {
      tally.mutable_candidates()->try_emplace(Unsigned(row[0]));
    }
  }
  const ExecutionTally& executions = tally.executions();
  const auto revision = Run(tx, kFoldSql, "save_build", build, Serialize(executions), reports,
                            Count(executions.executions()), Count(executions.failed()),
                            Count(executions.cpu_micros()), Count(executions.overhead_micros()))
                            .one_field()
                            .as<int64_t>();
  Rows rows;
  for (const auto& [id, candidate_tally] : tally.candidates()) {
    const Candidate* candidate = index.FindCandidate(id);
    if (candidate == nullptr) continue;
    rows.Add(*candidate, candidate_tally, WorstHarm(candidate_tally, executions));
    if (rows.ids.size() == kRowsPerStatement) rows.Flush(tx, build, revision);
  }
  rows.Flush(tx, build, revision);
}

}  // namespace racehive
