// Finds the pairs of accesses that may race, and puts both sides of each into one location's list.
#pragma once

#include <map>
#include <vector>

#include "static-analyzer/analysis/locations.h"
#include "static-analyzer/analysis/race_rule.h"

namespace racehive::analysis {

struct Conflict {
  // May hold a class more than once.
  std::vector<ClassId> classes;
  // Of its likeliest pair, which is in `object`.
  Likelihood likelihood;
  ObjectId object = kUnknownObject;
  // Those that conflict in the ordinary course of things, among which spin flags are sought.
  std::vector<ClassId> ordinary_classes;
};

struct Conflicts {
  std::map<Location, Conflict> by_location;
  // By class: the closest that any of its pairs came to a race.
  std::vector<Outcome> outcomes;
};

Conflicts FindConflicts(const CallGraph& graph, const Sharing& sharing, const Accesses& accesses,
                        const Locations& locations);

}  // namespace racehive::analysis
