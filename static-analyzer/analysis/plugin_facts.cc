#include "static-analyzer/analysis/plugin_facts.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

// By object. A prebuilt library may take a lock that it was never given, if it knows its name.
std::vector<bool> NamedByForeignCode(const CallGraph& graph, const Sharing& sharing) {
  const PointsTo& points_to = graph.points_to();
  std::vector<bool> named(points_to.memory.object_count());
  if (!points_to.has_foreign_code) return named;
  for (SymbolId id = 0; id < graph.program().symbols().size(); ++id) {
    const summary::Symbol& symbol = graph.program().symbols()[id].facts;
    if (symbol.exported() && !symbol.is_function())
      named[points_to.memory.ObjectOfSymbol(id)] = true;
  }
  sharing.Close(named);
  return named;
}

bool IsPrivateSync(const PointsTo& points_to, const std::vector<bool>& named, Position sync) {
  const auto cells = points_to.CellsOf(sync.body->NodeOf(sync.statement->base()));
  return !cells.empty() && absl::c_none_of(cells, [&](CellId cell) {
    return points_to.memory.ObjectOf(cell).escaped || named[points_to.memory.cell(cell).object];
  });
}

bool HasKnownTargets(const CallGraph& graph, const summary::Statement& call) {
  const Callees& callees = graph.points_to().CalleesOf(call);
  const auto is_library = [&](SymbolId callee) {
    return graph.program()
        .bodies()[graph.program().symbols()[callee].bodies[0]]
        .code->stands_for_library();
  };
  return !callees.unknown && !callees.functions.empty() &&
         absl::c_none_of(callees.functions, is_library);
}

bool HasNoUnknownCaller(const CallGraph& graph, uint64_t function) {
  const SymbolId id = graph.program().Find(function);
  // It has no symbol if every use of it was inlined.
  if (id == kPlainConstant) return true;
  const auto is_unseen = [](Position caller) { return Has(*caller.statement, summary::REPEATED); };
  if (graph.points_to().CalledByUnknownCode(id) || absl::c_any_of(graph.CallersOf(id), is_unseen))
    return false;
  const summary::Symbol& symbol = graph.program().symbols()[id].facts;
  return graph.points_to().reachable[id] || symbol.used() || !symbol.exported();
}

}  // namespace

ProbeTableContents CollectPluginFacts(const CallGraph& graph, const Sharing& sharing,
                                      const CandidateList& list) {
  const std::vector<bool> named = NamedByForeignCode(graph, sharing);
  ProbeTableContents table;
  for (const Site& site : list.sites())
    table.facts[site.id()] |= kProbe | (site.spins() ? uint64_t{kSpin} : 0);
  absl::flat_hash_map<std::pair<uint64_t, Fact>, bool> claims;
  const auto claim = [&](uint64_t id, Fact fact, bool holds) {
    claims.try_emplace({id, fact}, true).first->second &= holds;
  };
  for (const SymbolId function : graph.bottom_up()) {
    graph.ForEachEvent(function, [&](Position position) {
      const summary::Statement& event = *position.statement;
      if (event.op() == summary::SYNC)
        claim(event.id(), kPrivateSync, IsPrivateSync(graph.points_to(), named, position));
      if (event.op() == summary::CALL && event.id() != 0)
        claim(event.id(), kKnownTargets, HasKnownTargets(graph, event));
    });
  }
  for (const auto& [subject, holds] : claims) {
    if (holds) table.facts[subject.first] |= subject.second;
  }
  for (const auto& [id, version] : graph.program().versions()) {
    table.facts[id] |=
        kAnalysed | (HasNoUnknownCaller(graph, version.function) ? uint64_t{kNoUnknownCaller} : 0);
  }
  for (const Program::Unit& unit : graph.program().units()) table.units.insert(unit.id);
  table.defining_units = graph.program().defining_units();
  return table;
}

}  // namespace racehive::analysis
