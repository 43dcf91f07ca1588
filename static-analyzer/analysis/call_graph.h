#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "static-analyzer/analysis/points_to.h"
#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

// The reachable functions, and the statements that run them.
class CallGraph {
 public:
  CallGraph(const Program& program, const PointsTo& points_to);

  const Program& program() const { return program_; }
  const PointsTo& points_to() const { return points_to_; }

  // Callees before their callers, except in recursion.
  const std::vector<SymbolId>& bottom_up() const { return bottom_up_; }
  // Also the statements that start it as a thread or register it as an exit handler.
  const std::vector<Position>& CallersOf(SymbolId function) const { return callers_[function]; }
  const std::vector<SymbolId>& constructors() const { return constructors_; }
  const std::vector<SymbolId>& exit_handlers() const { return exit_handlers_; }
  const std::vector<SymbolId>& callbacks() const { return callbacks_; }

  // Whether a run of the program has at most one such object.
  bool IsSingle(ObjectId id) const;
  bool RunsOnce(SymbolId function) const { return runs_once_[function]; }

  void ForEachEvent(SymbolId function, absl::FunctionRef<void(Position)> visit) const;

  // Calls `update` on each of `functions`, and again on the callers of any for which it returns
  // true.
  void UpdateUpwards(const std::vector<SymbolId>& functions,
                     absl::FunctionRef<bool(SymbolId)> update) const;

  // The position in `bottom_up`.
  uint32_t Height(SymbolId function) const { return heights_[function]; }

 private:
  void Order(const std::vector<std::vector<SymbolId>>& callees);
  void FindSingleRuns();

  const Program& program_;
  const PointsTo& points_to_;
  std::vector<SymbolId> bottom_up_;
  std::vector<uint32_t> heights_;
  std::vector<std::vector<Position>> callers_;
  std::vector<SymbolId> constructors_;
  std::vector<SymbolId> exit_handlers_;
  std::vector<SymbolId> callbacks_;
  std::vector<bool> runs_once_;
  // The calls and allocations that one run of their function may repeat.
  absl::flat_hash_set<const summary::Statement*> repeated_;
};

}  // namespace racehive::analysis
