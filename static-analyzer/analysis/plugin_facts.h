#pragma once

#include "proto/candidates.pb.h"
#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/sharing.h"
#include "static-analyzer/probe_table.h"

namespace racehive::analysis {

// Proofs rest on these, so each is given only if it holds of every copy of its operation.
ProbeTableContents CollectPluginFacts(const CallGraph& graph, const Sharing& sharing,
                                      const CandidateList& list);

}  // namespace racehive::analysis
