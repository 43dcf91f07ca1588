// Which memory each pointer may reach, and so which functions are reachable and what each call may
// call. It is an inclusion analysis that tells fields apart by their offsets, and so needs no
// types.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "static-analyzer/analysis/memory.h"
#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

// A pointer with more cells than this counts as unknown, and its objects as escaped. That keeps the
// cost linear in the size of the program.
inline constexpr size_t kMaxCells = 160;
// The same for one that leads only to functions and constants, such as a table of commands.
inline constexpr size_t kMaxConstantCells = 4096;

// What a CALL, SPAWN, AT_EXIT or AT_THREAD_EXIT may run.
struct Callees {
  // Only those that the program defines.
  absl::InlinedVector<SymbolId, 2> functions;
  // It may run unknown code, or any function that has escaped to it.
  bool unknown = false;
};

struct PointsTo {
  explicit PointsTo(const Program& program);

  absl::Span<const CellId> CellsOf(Node node) const { return cells[node]; }
  // What an ACCESS may start from. A pointer that came by a route that the analysis does not follow
  // could be anything.
  absl::Span<const CellId> TargetsOf(Position access) const;
  const Callees& CalleesOf(const summary::Statement& statement) const;
  bool CalledByUnknownCode(SymbolId function) const {
    return memory.object(memory.ObjectOfSymbol(function)).escaped;
  }

  Memory memory;
  // By node. Those past the program's own hold the contents of memory.
  std::vector<absl::InlinedVector<CellId, 4>> cells;
  // By symbol.
  std::vector<bool> reachable;
  absl::flat_hash_map<const summary::Statement*, Callees> callees;
  // Called, but neither defined nor modelled.
  std::vector<SymbolId> unknown_functions;
  // Some of those are not in libc or libstdc++, or load other code, and so may know names of the
  // program's.
  bool has_foreign_code = false;
  // How many pointers went over `kMaxCells`.
  size_t saturated = 0;
};

PointsTo SolvePointsTo(const Program& program);

}  // namespace racehive::analysis
