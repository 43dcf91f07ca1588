#pragma once

#include <string>
#include <vector>

#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/contexts.h"

namespace racehive::analysis {

// Which objects more than one thread can reach, and by what route.
class Sharing {
 public:
  explicit Sharing(const CallGraph& graph);

  bool IsShared(ObjectId object) const { return routes_[object].shared; }
  // "passed to pthread_create at queue.c:40"
  std::string Describe(ObjectId object) const;
  // The global that holds every stored pointer to the object, or `kUnknownObject`.
  ObjectId SoleGlobalHolder(ObjectId object) const;

  // Adds the objects that can be reached from those in `reached`.
  void Close(std::vector<bool>& reached) const;

 private:
  // Where the shortest chain of pointers to an object starts.
  struct Route {
    bool shared = false;
    ObjectId root = kUnknownObject;
    Position spawn{};
  };
  static constexpr ObjectId kSeveralHolders = ~ObjectId{0};

  template <typename Visit>
  void ForEachPointee(ObjectId object, Visit visit) const;

  const CallGraph& graph_;
  const Memory& memory_;
  std::vector<Route> routes_;
  std::vector<ObjectId> holders_;
};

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
