#pragma once

#include <string>
#include <vector>

#include "static-analyzer/analysis/call_graph.h"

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

}  // namespace racehive::analysis
