// Turns tallies into what people read: verdicts, and races with names, lines and stacks.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hive/core/build_index.h"
#include "hive/core/report_ids.h"
#include "hive/core/report_stacks.h"
#include "hive/core/verdict.h"
#include "proto/report.pb.h"
#include "proto/symbols.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

// A pair of lines with a proof, or a line that broke a confinement. It points into the build and
// the tally that it came from.
struct ProvenRace {
  struct Source {
    const Candidate* candidate;
    const RaceTally* tally;
  };

  RaceReport report;
  // The best-ranked candidate with a race on these lines. The report lists the race under it.
  const Candidate* owner = nullptr;
  // Every pair of sites behind it, harmful ones first. Never empty.
  std::vector<Source> sources;
};

// The order in which verdicts are listed.
inline constexpr Verdict kVerdictOrder[] = {
    TRUE_RACE, VIOLATED, SUSPECTED, SPIN_FLAG, TESTING, UNTESTED, LIKELY_FALSE_POSITIVE};

// Immutable, so thread-safe. The build must outlive it.
class Reporter {
 public:
  Reporter(const BuildIndex& build, std::vector<SymbolTable> symbols);

  // With an empty tally, this is the report of the analysis alone.
  Report MakeReport(const BuildTally& tally, const VerdictRules& rules) const;

  // All but the candidate's races.
  CandidateReport Describe(const Candidate& candidate, const CandidateTally& tally,
                           const VerdictRules& rules) const;

  // By the rank of their owners, then by their lines. Only candidates with races need be in
  // `tally`.
  std::vector<ProvenRace> Races(const BuildTally& tally) const;

  // `id` is as the user typed it: a race's id, or a prefix that only one race has.
  absl::StatusOr<ProvenRace> FindRace(const BuildTally& tally, std::string_view id) const;

 private:
  AccessReport DescribeAccess(const AccessRecord& access) const;

  const BuildIndex& build_;
  Symbolizer symbolizer_;
  LineNames lines_;
};

}  // namespace racehive
