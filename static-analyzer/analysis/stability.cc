#include "static-analyzer/analysis/stability.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {

Stability::Stability(const CallGraph& graph, const Contexts& contexts)
    : points_to_(graph.points_to()), changing_(points_to_.memory.object_count()) {
  const Memory& memory = points_to_.memory;
  for (const SymbolId function : graph.bottom_up()) {
    const summary::Statement* last = nullptr;
    contexts.ForEach(function, summary::STORE, [&](Position position, const Context& context) {
      const summary::Statement& store = *position.statement;
      if (context.alone() || Has(store, summary::UNPUBLISHED) ||
          std::exchange(last, &store) == &store)
        return;
      for (const CellId cell : points_to_.CellsOf(position.body->NodeOf(store.base()))) {
        const std::optional<Offsets> offsets = memory.Shifted(cell, store.offset());
        if (offsets && !memory.ObjectOf(cell).escaped)
          changing_[memory.cell(cell).object].insert({*offsets, store.size()});
      }
    });
  }
}

bool Stability::operator()(Position load) const {
  const Memory& memory = points_to_.memory;
  const summary::Statement& statement = *load.statement;
  return absl::c_none_of(points_to_.CellsOf(load.body->NodeOf(statement.base())), [&](CellId cell) {
    const std::optional<Offsets> offsets = memory.Shifted(cell, statement.offset());
    if (!offsets) return false;
    return memory.ObjectOf(cell).escaped ||
           absl::c_any_of(changing_[memory.cell(cell).object], [&](const auto& stored) {
             return MayOverlap(*offsets, statement.size(), stored.first, stored.second);
           });
  });
}

}  // namespace racehive::analysis
