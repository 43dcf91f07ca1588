#pragma once

#include <string>

#include "static-analyzer/analysis/accesses.h"

namespace racehive::analysis {

// What a candidate is about.
struct Location {
  std::string name;
  // Tells apart two locations of one name, such as statics in different files. Holds no line.
  std::string scope;
  // It is for pairs that no one variable or field accounts for.
  bool mixed = false;

  auto operator<=>(const Location&) const = default;
};

// Names memory as people would.
class Locations {
 public:
  Locations(const CallGraph& graph, const Sharing& sharing, const Accesses& accesses,
            const Names& names)
      : graph_(graph), sharing_(sharing), accesses_(accesses), names_(names) {}

  Location OfPart(ObjectId id, const Part& part) const;
  // For pairs that no one field accounts for.
  Location OfWhole(ObjectId id) const;
  // What the access touches whichever way it is reached. Empty if that has no name.
  std::string OfAccess(Position access) const;

 private:
  Location OfObject(ObjectId id) const;
  std::string CommonestPointer(ObjectId object) const;
  // The function of the user's that holds a statement, or else one that leads to it.
  std::string UserFunction(Position position) const;

  const CallGraph& graph_;
  const Sharing& sharing_;
  const Accesses& accesses_;
  const Names& names_;
  mutable absl::flat_hash_map<ObjectId, Location> objects_;
};

}  // namespace racehive::analysis
