#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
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
  std::string Line(const std::string& file, uint32_t line);

  const CallGraph& graph_;
  std::filesystem::path root_;
  // The calls that happen only while the main thread is alone.
  absl::flat_hash_set<const summary::Statement*> lone_calls_;
  absl::node_hash_map<SymbolId, std::vector<Position>> calls_;
  absl::flat_hash_map<std::string, std::vector<std::string>> lines_;
};

}  // namespace racehive::analysis
