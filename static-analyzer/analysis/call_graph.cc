#include "static-analyzer/analysis/call_graph.h"

#include <ranges>

#include "absl/algorithm/container.h"
#include "absl/container/btree_set.h"
#include "static-analyzer/analysis/sorted_set.h"

namespace racehive::analysis {
namespace {

bool Reenters(const summary::Body& code) {
  return absl::c_any_of(code.blocks(), [](const summary::Block& block) {
    return absl::c_any_of(block.events(),
                          [](const auto& event) { return event.op() == summary::REENTER; });
  });
}

}  // namespace

CallGraph::CallGraph(const Program& program, const PointsTo& points_to)
    : program_(program),
      points_to_(points_to),
      heights_(program.symbols().size()),
      callers_(program.symbols().size()),
      runs_once_(program.symbols().size()) {
  std::vector<std::vector<SymbolId>> callees(program.symbols().size());
  for (const Body& body : program.bodies()) {
    if (!points_to.reachable[body.symbol]) continue;
    if (points_to.CalledByUnknownCode(body.symbol)) callbacks_.push_back(body.symbol);
    const bool reenters = Reenters(*body.code);
    for (const summary::Block& block : body.code->blocks()) {
      for (const summary::Statement& event : block.events()) {
        const bool runs = event.op() == summary::CALL || event.op() == summary::SPAWN ||
                          event.op() == summary::AT_EXIT || event.op() == summary::AT_THREAD_EXIT;
        if (!runs && event.op() != summary::HEAP) continue;
        if (reenters || block.in_cycle() || Has(event, summary::REPEATED)) repeated_.insert(&event);
        for (const SymbolId callee : points_to.CalleesOf(event).functions) {
          callers_[callee].push_back({&body, &event});
          callees[body.symbol].push_back(callee);
          if (event.op() == summary::AT_EXIT) exit_handlers_.push_back(callee);
        }
      }
    }
  }
  for (const uint64_t id : program.constructors()) constructors_.push_back(program.Find(id));
  for (const uint64_t id : program.destructors()) exit_handlers_.push_back(program.Find(id));
  for (std::vector<SymbolId>* list : {&constructors_, &exit_handlers_, &callbacks_}) {
    std::erase_if(*list, [&](SymbolId id) { return !points_to.reachable[id]; });
    SortWithoutRepeats(*list);
  }
  Order(callees);
  FindSingleRuns();
}

void CallGraph::Order(const std::vector<std::vector<SymbolId>>& callees) {
  std::vector<bool> seen(callees.size());
  std::vector<std::pair<SymbolId, size_t>> stack;
  const auto enter = [&](SymbolId function) {
    if (!seen[function] && points_to_.reachable[function]) stack.emplace_back(function, 0);
    seen[function] = true;
  };
  for (SymbolId root = 0; root <= callees.size(); ++root) {
    enter(root == 0 ? program_.main() : root - 1);
    while (!stack.empty()) {
      auto& [function, next] = stack.back();
      if (next < callees[function].size()) {
        enter(callees[function][next++]);
        continue;
      }
      heights_[function] = bottom_up_.size();
      bottom_up_.push_back(function);
      stack.pop_back();
    }
  }
}

void CallGraph::FindSingleRuns() {
  std::vector<int> starts(callers_.size());
  ++starts[program_.main()];
  for (const uint64_t id : program_.constructors()) ++starts[program_.Find(id)];
  for (const uint64_t id : program_.destructors()) ++starts[program_.Find(id)];
  for (const SymbolId function : std::views::reverse(bottom_up_)) {
    const std::vector<Position>& callers = callers_[function];
    if (points_to_.CalledByUnknownCode(function) || starts[function] + callers.size() != 1)
      continue;
    runs_once_[function] = callers.empty() || (runs_once_[callers[0].body->symbol] &&
                                               !repeated_.contains(callers[0].statement));
  }
}

bool CallGraph::IsSingle(ObjectId id) const {
  const Object& object = points_to_.memory.object(id);
  if (object.kind == Object::kGlobal) {
    return object.symbol != kPlainConstant && !program_.symbols()[object.symbol].facts.per_thread();
  }
  return object.origin.body != nullptr && runs_once_[object.origin.body->symbol] &&
         !repeated_.contains(object.origin.statement) &&
         !Has(*object.origin.statement, summary::REPEATED);
}

void CallGraph::ForEachEvent(SymbolId function, absl::FunctionRef<void(Position)> visit) const {
  for (const BodyId id : program_.symbols()[function].bodies) {
    const Body& body = program_.bodies()[id];
    for (const summary::Block& block : body.code->blocks()) {
      for (const summary::Statement& event : block.events()) visit({&body, &event});
    }
  }
}

void CallGraph::UpdateUpwards(const std::vector<SymbolId>& functions,
                              absl::FunctionRef<bool(SymbolId)> update) const {
  absl::btree_set<uint32_t> pending;
  for (const SymbolId function : functions) pending.insert(heights_[function]);
  // Whole sweeps settle a large cycle of calls sooner than always taking the lowest function.
  for (uint32_t height = 0; !pending.empty();) {
    auto next = pending.lower_bound(height);
    if (next == pending.end()) next = pending.begin();
    const SymbolId function = bottom_up_[*next];
    height = *next + 1;
    pending.erase(next);
    if (!update(function)) continue;
    for (const Position& caller : callers_[function]) pending.insert(heights_[caller.body->symbol]);
  }
}

}  // namespace racehive::analysis
