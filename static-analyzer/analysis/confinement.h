// The objects that a program confines to one thread with racehive/annotations.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "static-analyzer/analysis/locations.h"

namespace racehive::analysis {

struct Confinements {
  // By the object's name: its declarations, and every access that may touch it, whichever thread
  // makes it and whatever locks that holds.
  std::map<std::string, std::vector<Position>> sites;
  bool may_be_local = false;
};

Confinements FindConfinements(const CallGraph& graph, const Locations& locations);

}  // namespace racehive::analysis
