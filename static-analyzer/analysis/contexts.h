// The circumstances in which each function runs, carried down the call graph from each thread's
// entry.
#pragma once

#include <array>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/locks.h"
#include "static-analyzer/analysis/threads.h"

namespace racehive::analysis {

struct Context {
  // Any of these may be running the code.
  ThreadSet threads = 0;
  Alive alive{};
  // The code runs in an exit handler.
  bool exiting = false;
  Lockset locks{};

  // Whether no other thread can exist.
  bool alone() const { return threads == kMainThread && (alive.some & ~kAfterJoin) == 0; }
};

class Contexts {
 public:
  // Without `locks`, every lockset is empty.
  Contexts(const CallGraph& graph, const Threads& threads, const Locks* locks);

  // Visits each event of kind `op` in the function, once for each of its contexts there.
  void ForEach(SymbolId function, summary::Op op,
               absl::FunctionRef<void(Position, const Context&)> visit) const;

  // The threads that may run at the same time. Code is also concurrent with any whose own context
  // says so.
  ThreadSet ConcurrentWith(const Context& context) const;
  // Those that may well have been joined, although that is not certain.
  ThreadSet ProbablyOver(const Context& context) const {
    return (context.alive.some & kAfterJoin) != 0 ? context.alive.some & threads_.joinable() : 0;
  }

 private:
  using Visit = absl::FunctionRef<void(Position, const Context&)>;

  void Walk(SymbolId function, absl::FunctionRef<bool(summary::Op)> wanted, Visit visit) const;
  void Enter(SymbolId function, const Context& context);
  void Follow(Position position, const Context& context);
  void Exit(const Context& context);
  void NoteOverlap(ThreadSet started, ThreadSet running);

  const CallGraph& graph_;
  const Threads& threads_;
  const Locks* locks_;
  std::vector<std::vector<Context>> entries_;
  // For each thread, those that may run at any time during it.
  std::array<ThreadSet, kThreadBits> overlaps_{};
  // The threads that `Exit` has seen, with those alive.
  absl::flat_hash_set<std::array<ThreadSet, 3>> exits_;
  // Heights in the call graph.
  absl::btree_set<uint32_t, std::greater<>> pending_;
};

}  // namespace racehive::analysis
