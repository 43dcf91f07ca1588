#pragma once

#include <cstdint>
#include <string>

#include "proto/candidates.pb.h"
#include "proto/report.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

// How much evidence makes a likely false positive.
struct VerdictRules {
  uint64_t trials = 30;
  int testers = 3;
};

inline constexpr VerdictRules kCrowdRules;
inline constexpr VerdictRules kOneMachineRules{.testers = 1};

Verdict JudgeCandidate(const Candidate& candidate, const CandidateTally& tally,
                       const VerdictRules& rules);

// The verdict's counts and reason, as one sentence in plain words.
std::string ExplainVerdict(const Candidate& candidate, Verdict verdict,
                           const CandidateTally& tally);

// Whether forcing an order of the race crashed or hung the program more often than chance explains.
Harm JudgeHarm(const RaceTally& race, const ExecutionTally& executions);

}  // namespace racehive
