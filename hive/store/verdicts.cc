#include "hive/store/verdicts.h"

#include <algorithm>
#include <limits>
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

// Rows of the table `candidates`, as parallel arrays.
struct Rows {
  std::vector<int64_t> ids;
  std::vector<pqxx::bytes> tallies;
  std::vector<std::string> verdicts;
  std::vector<int64_t> reached;

  void Add(const Candidate& candidate, const CandidateTally& tally) {
    ids.push_back(Signed(candidate.id()));
    tallies.push_back(Serialize(tally));
    verdicts.emplace_back(Verdict_Name(JudgeCandidate(candidate, tally, kCrowdRules)));
    reached.push_back(Count(tally.reached().trials()));
  }

  void Flush(Transaction& tx, int64_t build, int64_t revision) {
    if (ids.empty()) return;
    Run(tx, kFoldSql, "save_candidates", build, revision, ids, tallies, verdicts, reached);
    *this = {};
  }
};

void AddStored(Transaction& tx, int64_t build, BuildTally& tally) {
  auto& candidates = *tally.mutable_candidates();
  std::vector<int64_t> changed;
  for (const auto& [id, added] : candidates) changed.push_back(Signed(id));
  CandidateTally stored;
  for (const pqxx::row_ref row : Run(tx, kBuildsSql, "some_tallies", build, changed)) {
    Parse(row[1], stored);
    Merge(stored, candidates[Unsigned(row[0])]);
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
    rows.Add(*candidate, candidate_tally);
    if (rows.ids.size() == kRowsPerStatement) rows.Flush(tx, build, revision);
  }
  rows.Flush(tx, build, revision);
}

}  // namespace racehive
