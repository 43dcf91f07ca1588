// A build with no analysis has no candidates. Each pair of sites that shares memory stands in for
// one, so that the planner and the verdict rules work as ever.
#pragma once

#include <vector>

#include "proto/candidates.pb.h"
#include "proto/evidence.pb.h"
#include "proto/symbols.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

// Returns the list with the evidence's new pairs added, and splits the evidence among them.
CandidateList AddPairsAsCandidates(CandidateList list, Evidence& evidence);

// Lists the pairs that raced, with the places that their stacks give.
CandidateList DescribeRacingPairs(const BuildTally& tally, const std::vector<SymbolTable>& symbols);

}  // namespace racehive
