// Forward data flow over one body. The lattice is the caller's.
#pragma once

#include <optional>
#include <vector>

#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

// The state before each event of a body, in the order of its blocks.
template <typename State>
class EventStates {
 public:
  // Null where control never arrives.
  const State* Before(size_t event) const {
    return positions_[event] == 0 ? nullptr : &states_[positions_[event] - 1];
  }

  void Append(const std::optional<State>& state) {
    if (state && (states_.empty() || states_.back() != *state)) states_.push_back(*state);
    positions_.push_back(state ? states_.size() : 0);
  }

 private:
  std::vector<State> states_;
  std::vector<uint32_t> positions_;
};

// Merges `incoming` into `state`, where empty stands for unreached. True if that changed it.
template <typename State>
bool MergeInto(std::optional<State>& state, const State& incoming) {
  if (state) return state->Merge(incoming);
  state = incoming;
  return true;
}

// `Transfer` has these members:
//   bool Apply(Position, State&)                    false if the event never returns
//   void Unwind(Position, State&)                   the state if it throws instead
//   void Assume(uint32_t variable, bool nonzero, State&)
//   void Return(const summary::Block&, const State&)
// `Return` sees only settled states.
template <typename State, typename Transfer>
EventStates<State> SolveForward(const Body& body, const State& entry, Transfer& transfer) {
  const auto& blocks = body.code->blocks();
  std::vector<std::optional<State>> entries(blocks.size());
  std::vector<bool> pending(blocks.size());
  entries[0] = entry;
  pending[0] = true;
  for (int next = 0; next < blocks.size();) {
    const int current = next++;
    if (!pending[current]) continue;
    pending[current] = false;
    const summary::Block& block = blocks[current];
    const auto pass_on = [&](int edge, const State& state) {
      const int successor = static_cast<int>(block.successors(edge));
      if (!MergeInto(entries[successor], state)) return;
      pending[successor] = true;
      next = std::min(next, successor);
    };
    State state = *entries[current];
    bool continues = true;
    for (int i = 0; continues && i < block.events_size(); ++i) {
      if (block.last_event_unwinds() && i + 1 == block.events_size()) {
        State thrown = state;
        transfer.Unwind({&body, &block.events(i)}, thrown);
        pass_on(1, thrown);
      }
      continues = transfer.Apply({&body, &block.events(i)}, state);
    }
    const int edges = block.last_event_unwinds() ? 1 : block.successors_size();
    for (int edge = 0; continues && edge < edges; ++edge) {
      if (block.tested() == 0) {
        pass_on(edge, state);
        continue;
      }
      State taken = state;
      transfer.Assume(block.tested(), edge == 0, taken);
      pass_on(edge, taken);
    }
  }
  EventStates<State> states;
  for (int current = 0; current < blocks.size(); ++current) {
    std::optional<State>& state = entries[current];
    for (const summary::Statement& event : blocks[current].events()) {
      states.Append(state);
      if (state && !transfer.Apply({&body, &event}, *state)) state.reset();
    }
    if (state && blocks[current].returns()) transfer.Return(blocks[current], *state);
  }
  return states;
}

}  // namespace racehive::analysis
