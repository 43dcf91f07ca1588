#pragma once

#include <filesystem>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "base/source_lines.h"
#include "proto/candidates.pb.h"
#include "static-analyzer/analysis/contexts.h"

namespace racehive::analysis {

// Finds the lines of the user's own code behind an access.
class UserPlaces {
 public:
  UserPlaces(const CallGraph& graph, const Contexts& contexts, std::filesystem::path root);

  // The access itself, or if it is inside a library, the user's calls that lead to it.
  std::vector<Position> Of(Position access);
  // With the text of its line.
  Place Describe(Position position);

 private:
  const std::vector<Position>& CallsTo(SymbolId function);

  const CallGraph& graph_;
  std::filesystem::path root_;
  // The calls that happen only while the main thread is alone.
  absl::flat_hash_set<const summary::Statement*> lone_calls_;
  absl::node_hash_map<SymbolId, std::vector<Position>> calls_;
  SourceLines lines_;
};

}  // namespace racehive::analysis
