#pragma once

#include <string>
#include <vector>

#include "proto/candidates.pb.h"
#include "static-analyzer/analysis/analysis.h"
#include "static-analyzer/analysis/conflicts.h"

namespace racehive::analysis {

// One sentence for each kind of access on the line, which says why it is or is not a candidate.
std::vector<std::string> ExplainLine(const SourceLine& line, const CallGraph& graph,
                                     const Sharing& sharing, const Accesses& accesses,
                                     const Conflicts& conflicts, const Locations& locations,
                                     const Names& names, const CandidateList& list);

}  // namespace racehive::analysis
