#pragma once

#include "proto/candidates.pb.h"
#include "static-analyzer/analysis/confinement.h"
#include "static-analyzer/analysis/conflicts.h"
#include "static-analyzer/analysis/user_places.h"

namespace racehive::analysis {

// Fills in the candidates, best first, their sites, and the count of probes.
void ListCandidates(const Conflicts& conflicts, const Confinements& confinements,
                    const Accesses& accesses, const Sharing& sharing, const Names& names,
                    const Locations& locations, UserPlaces& places, CandidateList& list);

}  // namespace racehive::analysis
