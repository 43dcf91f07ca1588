// Which threads each function starts and joins. A thread stands for all that one statement starts.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/dataflow.h"

namespace racehive::analysis {

// One bit a thread. When there are more threads than bits, some share one.
using ThreadSet = uint64_t;
inline constexpr int kThreadBits = 64;
inline constexpr ThreadSet kMainThread = 1;
// Whatever threads unknown code calls the program on.
inline constexpr ThreadSet kUnknownThreads = 2;
// No thread. It is alive from an uncertain join until the next start, which hints that the others
// may be over.
inline constexpr ThreadSet kAfterJoin = 4;

// The threads that the current one has started, directly or not, and that may still be running.
struct Alive {
  ThreadSet some = 0;
  // More than one instance may be, so no join is known to end them.
  ThreadSet many = 0;

  Alive operator|(const Alive& other) const { return {some | other.some, many | other.many}; }
  bool operator==(const Alive&) const = default;
};

// How code changes `Alive`: each thread's outcome if none of it was alive before, and if one was.
struct ThreadEffect {
  Alive from_none;
  Alive from_one = {.some = ~ThreadSet{0}};

  Alive ApplyTo(const Alive& before) const;
  bool Merge(const ThreadEffect& other);
  bool operator==(const ThreadEffect&) const = default;
};

class Threads {
 public:
  explicit Threads(const CallGraph& graph);

  // The thread of a SPAWN.
  ThreadSet StartedBy(const summary::Statement& spawn) const { return threads_.at(&spawn); }
  // The threads that an event starts by itself, with all that those may start.
  ThreadSet Starts(const summary::Statement& event) const;
  // All that a call to the function may start.
  ThreadSet StartedIn(SymbolId function) const { return started_in_[function]; }
  ThreadSet WithDescendants(ThreadSet threads) const;
  // The threads that some join may end.
  ThreadSet joinable() const { return joinable_; }

  // Relative to the entry of the body.
  const EventStates<ThreadEffect>& StatesOf(BodyId body) const { return states_[body]; }
  // Empty if the function never returns.
  const std::optional<ThreadEffect>& EffectOf(SymbolId function) const {
    return effects_[function];
  }

 private:
  class Transfer;

  void NumberThreads();
  ThreadSet OwnStarts(const summary::Statement& event) const;
  void FindDescendants();
  void FindJoinable();
  bool Summarise(SymbolId function);
  bool UpdateSurvivors();
  // Null unless the event's handle can come from only one statement.
  const summary::Statement* SpawnOf(Position join) const;
  ThreadSet EndedBy(Position join) const;

  const CallGraph& graph_;
  absl::flat_hash_map<const summary::Statement*, ThreadSet> threads_;
  std::vector<SymbolId> joiners_;
  ThreadSet joinable_ = 0;
  // Some thread may end without returning, and so before it joins its own threads.
  bool threads_may_stop_ = false;
  std::array<std::vector<SymbolId>, kThreadBits> entries_;
  std::array<ThreadSet, kThreadBits> descendants_{};
  // The descendants that no other thread starts, and those that may outlive the thread.
  std::array<ThreadSet, kThreadBits> own_descendants_{};
  std::array<ThreadSet, kThreadBits> survivors_{};
  std::vector<ThreadSet> started_in_;
  std::vector<std::optional<ThreadEffect>> effects_;
  std::vector<EventStates<ThreadEffect>> states_;
};

// Calls `visit` with the position of each bit.
template <typename Visit>
void ForEachThread(ThreadSet threads, Visit visit) {
  for (; threads != 0; threads &= threads - 1) visit(std::countr_zero(threads));
}

}  // namespace racehive::analysis
