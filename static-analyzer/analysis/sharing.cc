#include "static-analyzer/analysis/sharing.h"

#include "absl/strings/str_cat.h"
#include "static-analyzer/analysis/names.h"

namespace racehive::analysis {

template <typename Visit>
void Sharing::ForEachPointee(ObjectId object, Visit visit) const {
  for (const Object::Slot& slot : memory_.object(object).stores) {
    for (const CellId cell : graph_.points_to().CellsOf(slot.node))
      visit(memory_.cell(cell).object);
  }
}

Sharing::Sharing(const CallGraph& graph)
    : graph_(graph),
      memory_(graph.points_to().memory),
      routes_(memory_.object_count()),
      holders_(memory_.object_count(), kUnknownObject) {
  std::vector<ObjectId> queue;
  const auto share = [&](ObjectId object, Route route) {
    if (routes_[object].shared) return;
    routes_[object] = route;
    queue.push_back(object);
  };
  for (ObjectId id = 0; id < memory_.object_count(); ++id) {
    const Object& object = memory_.object(id);
    if (object.kind == Object::kGlobal &&
        !graph.program().symbols()[object.symbol].facts.per_thread()) {
      share(id, {true, id});
    }
    ForEachPointee(id, [&](ObjectId held) {
      holders_[held] =
          holders_[held] == kUnknownObject || holders_[held] == id ? id : kSeveralHolders;
    });
  }
  for (const SymbolId function : graph.bottom_up()) {
    graph.ForEachEvent(function, [&](Position position) {
      const summary::Statement& event = *position.statement;
      if (event.op() != summary::SPAWN && event.op() != summary::AT_EXIT) return;
      for (const CellId cell : graph.points_to().CellsOf(position.body->NodeOf(event.value()))) {
        share(memory_.cell(cell).object, {true, memory_.cell(cell).object, position});
      }
    });
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    const ObjectId holder = queue[next];
    ForEachPointee(holder, [&](ObjectId held) { share(held, routes_[holder]); });
  }
  // All that an escaped object holds has escaped too.
  for (ObjectId id = 0; id < memory_.object_count(); ++id)
    routes_[id].shared |= memory_.object(id).escaped;
}

std::string Sharing::Describe(ObjectId object) const {
  const Route& route = routes_[object];
  if (route.spawn.statement != nullptr) {
    const std::string& starter = route.spawn.body->Text(route.spawn.statement->call());
    // Users know the C++ library's entry point as a constructor, and its state as the arguments.
    const bool is_cxx = starter.starts_with("std::");
    const std::string receiver = route.spawn.statement->op() == summary::AT_EXIT ? "an exit handler"
                                 : is_cxx                                        ? "a new thread"
                                                                                 : starter;
    return absl::StrCat(route.root == object || is_cxx ? "" : "reached from what is ", "passed to ",
                        receiver, " at ", DescribePlace(route.spawn));
  }
  if (route.root == kUnknownObject) return "within reach of code that was not analysed";
  if (route.root == object) return "a global variable";
  return "reached from the global " +
         graph_.program().symbols()[memory_.object(route.root).symbol].facts.name();
}

ObjectId Sharing::SoleGlobalHolder(ObjectId object) const {
  const ObjectId holder = holders_[object];
  return holder != kSeveralHolders && memory_.object(holder).kind == Object::kGlobal
             ? holder
             : kUnknownObject;
}

void Sharing::Close(std::vector<bool>& reached) const {
  std::vector<ObjectId> pending;
  for (ObjectId id = 0; id < reached.size(); ++id) {
    if (reached[id]) pending.push_back(id);
  }
  while (!pending.empty()) {
    const ObjectId holder = pending.back();
    pending.pop_back();
    ForEachPointee(holder, [&](ObjectId held) {
      if (!reached[held]) pending.push_back(held);
      reached[held] = true;
    });
  }
}

}  // namespace racehive::analysis
