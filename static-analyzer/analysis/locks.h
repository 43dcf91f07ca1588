// Relative locksets: what each function takes and gives up, in terms of its parameters and globals.
#pragma once

#include <optional>
#include <vector>

#include "static-analyzer/analysis/call_graph.h"
#include "static-analyzer/analysis/dataflow.h"
#include "static-analyzer/analysis/lockset.h"

namespace racehive::analysis {

class Locks {
 public:
  Locks(const CallGraph& graph, Terms& terms, Names& names);

  // Relative to the entry of the body.
  const EventStates<LockEffect>& StatesOf(BodyId body) const { return states_[body]; }

  // The locks held after `effect`, in a function that was entered with `entry`.
  Lockset Held(const Lockset& entry, const LockEffect& effect) const;
  // The same locks, as the callee of `call` names them.
  Lockset ForCallee(Lockset held, Position call) const;
  // Whether nothing can have released it unseen.
  bool IsCertain(const HeldLock& lock) const;

 private:
  class Transfer;

  struct Summary {
    // By whether the function returns zero or not. Empty if it never does.
    std::optional<LockEffect> if_zero;
    std::optional<LockEffect> if_nonzero;
    // What it may have given up when it throws.
    LockEffect thrown;
  };

  bool Summarise(SymbolId function);
  absl::InlinedVector<Address, 6> ArgumentsOf(Position call) const;
  // Fills in the object, if the node plus `offset` can only be one lock.
  void Locate(Node node, int32_t offset, LockName& name) const;
  bool IsExposed(Node node) const;
  bool MayRelease(const Release& release, const HeldLock& lock) const;
  // Takes the lock from `held`. False if it was not certainly there.
  bool Apply(const Release& release, bool every_hold, Lockset& held) const;

  const CallGraph& graph_;
  Terms& terms_;
  Names& names_;
  std::vector<Summary> summaries_;
  std::vector<EventStates<LockEffect>> states_;
  // What a function that unknown code calls may give up.
  std::vector<Release> released_by_callbacks_;
};

}  // namespace racehive::analysis
