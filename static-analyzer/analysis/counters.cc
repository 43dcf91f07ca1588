#include "static-analyzer/analysis/counters.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {

Counters::Counters(const CallGraph& graph) : graph_(graph), counters_(1) {
  const Program& program = graph.program();
  for (const Body& body : program.bodies()) {
    if (graph.points_to().reachable[body.symbol]) AddTickets(body);
  }
  if (tickets_.empty()) return;
  std::vector<SymbolId> changed = graph.callbacks();
  for (const auto* list : {&graph.constructors(), &graph.exit_handlers()})
    changed.insert(changed.end(), list->begin(), list->end());
  changed.push_back(program.main());
  for (const SymbolId entry : changed) parameters_[entry];
  while (!changed.empty()) {
    const SymbolId function = changed.back();
    changed.pop_back();
    PassOn(function, changed);
  }
}

void Counters::AddTickets(const Body& body) {
  const Memory& memory = graph_.points_to().memory;
  for (const summary::Statement& ticket : body.code->tickets()) {
    const auto cells = graph_.points_to().CellsOf(body.NodeOf(ticket.base()));
    if (cells.size() != 1) continue;
    const ObjectId object = memory.cell(cells[0]).object;
    const std::optional<Offsets> offsets = memory.Shifted(cells[0], ticket.offset());
    if (!offsets || !offsets->exact() || memory.object(object).escaped || !graph_.IsSingle(object))
      continue;
    const auto [id, is_new] =
        ids_.try_emplace({object, offsets->first, ticket.size()}, counters_.size());
    if (is_new) counters_.push_back({object, offsets->first, ticket.size()});
    counters_[id->second].takers.push_back(body.symbol);
    tickets_[&ticket] = id->second;
  }
}

// A parameter is a ticket until some call shows otherwise.
void Counters::PassOn(SymbolId function, std::vector<SymbolId>& changed) {
  graph_.ForEachEvent(function, [&](Position call) {
    const auto& callees = graph_.points_to().CalleesOf(*call.statement).functions;
    if (callees.empty()) return;
    std::vector<CounterId> passed;
    for (const uint32_t number : call.statement->numbers())
      passed.push_back(Of(*call.body, number));
    for (const SymbolId callee : callees) {
      auto [entry, differs] = parameters_.try_emplace(callee, passed);
      std::vector<CounterId>& known = entry->second;
      for (size_t i = 0; i < known.size(); ++i) {
        if (known[i] == 0 || (i < passed.size() && passed[i] == known[i])) continue;
        known[i] = 0;
        differs = true;
      }
      if (differs) changed.push_back(callee);
    }
  });
}

CounterId Counters::Of(const Body& body, uint32_t number) const {
  const uint32_t parameters = body.code->parameters();
  if (number > parameters) {
    const auto found =
        tickets_.find(&body.code->tickets(static_cast<int>(number - parameters - 1)));
    return found != tickets_.end() ? found->second : 0;
  }
  const auto found = parameters_.find(body.symbol);
  if (number == 0 || found == parameters_.end() || number > found->second.size()) return 0;
  return found->second[number - 1];
}

std::vector<bool> Counters::FindResets() const {
  std::vector<bool> reset(counters_.size());
  if (tickets_.empty()) return reset;
  const Memory& memory = graph_.points_to().memory;
  absl::flat_hash_map<ObjectId, std::vector<CounterId>> by_object;
  for (CounterId id = 1; id < counters_.size(); ++id) by_object[counters_[id].object].push_back(id);
  std::vector<std::vector<SymbolId>> setters(counters_.size());
  for (const SymbolId function : graph_.bottom_up()) {
    graph_.ForEachEvent(function, [&](Position position) {
      const summary::Statement& access = *position.statement;
      if (access.op() != summary::ACCESS || access.kind() == READ || access.kind() == ATOMIC_READ)
        return;
      for (const CellId cell : graph_.points_to().CellsOf(position.body->NodeOf(access.base()))) {
        const auto held = by_object.find(memory.cell(cell).object);
        if (held == by_object.end()) continue;
        const std::optional<Offsets> offsets = memory.Shifted(cell, access.offset());
        for (const CounterId id : held->second) {
          if (offsets && counters_[id].IsSetBy(access, *offsets)) setters[id].push_back(function);
        }
      }
    });
  }
  for (CounterId id = 1; id < counters_.size(); ++id) {
    absl::flat_hash_set<SymbolId> callers;
    graph_.UpdateUpwards(setters[id],
                         [&](SymbolId caller) { return callers.insert(caller).second; });
    reset[id] = absl::c_any_of(counters_[id].takers,
                               [&](SymbolId taker) { return callers.contains(taker); });
  }
  return reset;
}

}  // namespace racehive::analysis
