#pragma once

#include <vector>

#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/contexts.h"

namespace racehive::analysis {

// Whether what a LOAD reads stays the same while other threads exist.
class Stability {
 public:
  Stability(const CallGraph& graph, const Contexts& contexts);

  bool operator()(Position load) const;

 private:
  const PointsTo& points_to_;
  // By object, the bytes that pointers are stored in after publication.
  std::vector<absl::flat_hash_set<std::pair<Offsets, uint32_t>>> changing_;
};

}  // namespace racehive::analysis
