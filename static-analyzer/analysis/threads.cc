#include "static-analyzer/analysis/threads.h"

namespace racehive::analysis {
namespace {

using summary::Statement;

constexpr int kFirstStartedThread = std::countr_zero(kAfterJoin) + 1;

constexpr ThreadSet Bit(int thread) { return ThreadSet{1} << thread; }

void Start(ThreadSet threads, ThreadSet repeated, ThreadEffect& effect) {
  for (Alive* alive : {&effect.from_none, &effect.from_one}) {
    alive->many |= (alive->some & threads) | repeated;
    alive->some |= threads;
  }
}

void End(ThreadSet threads, ThreadEffect& effect) {
  for (Alive* alive : {&effect.from_none, &effect.from_one})
    alive->some &= ~(threads & ~alive->many);
}

void Join(ThreadSet ended, ThreadEffect& effect) {
  End(ended, effect);
  for (Alive* alive : {&effect.from_none, &effect.from_one}) {
    if (ended == 0 || (ended & alive->some) != 0) alive->some |= kAfterJoin;
  }
}

}  // namespace

Alive ThreadEffect::ApplyTo(const Alive& before) const {
  const auto choose = [&](ThreadSet if_none, ThreadSet if_one) {
    return before.many | (if_none & ~before.some) | (if_one & before.some);
  };
  // That a thread may be alive does not mean that it is.
  return {choose(from_none.some, from_one.some | from_none.some),
          choose(from_none.many, from_one.many | from_none.many)};
}

bool ThreadEffect::Merge(const ThreadEffect& other) {
  const ThreadEffect merged{from_none | other.from_none, from_one | other.from_one};
  return std::exchange(*this, merged) != merged;
}

class Threads::Transfer {
 public:
  explicit Transfer(const Threads& threads) : threads_(threads) {}

  bool Apply(Position position, ThreadEffect& state) const {
    const Statement& event = *position.statement;
    switch (event.op()) {
      case summary::SPAWN: {
        const ThreadSet started = threads_.Starts(event);
        const ThreadSet unjoinable = Has(event, summary::REPEATED) ? started : Unjoinable(event);
        if (Has(event, summary::GROUP)) {
          Start(0, unjoinable, state);
          state.from_none.some |= started;
          state.from_one.some |= started;
        } else {
          Start(started, unjoinable, state);
        }
        End(kAfterJoin, state);
        return true;
      }
      case summary::BEGIN_GROUP:
        if (const Statement* spawn = threads_.SpawnOf(position))
          Start(threads_.Starts(*spawn), 0, state);
        return true;
      case summary::JOIN:
        Join(threads_.EndedBy(position), state);
        return true;
      case summary::ESCAPE:
        Start(Unjoinable(event), Unjoinable(event), state);
        return true;
      case summary::REENTER: {
        const ThreadSet started = threads_.StartedIn(position.body->symbol);
        Start(started, started, state);
        return true;
      }
      case summary::CALL:
        return Call(event, state);
      default:
        return true;
    }
  }

  void Unwind(Position position, ThreadEffect& state) const {
    ThreadSet started = threads_.Starts(*position.statement);
    for (const SymbolId callee : CalleesOf(*position.statement).functions)
      started |= threads_.StartedIn(callee);
    Start(started, started, state);
  }

  void Assume(uint32_t, bool, ThreadEffect&) const {}
  void Return(const summary::Block&, const ThreadEffect& state) { MergeInto(returned_, state); }

  const std::optional<ThreadEffect>& returned() const { return returned_; }

 private:
  const Callees& CalleesOf(const Statement& event) const {
    return threads_.graph_.points_to().CalleesOf(event);
  }

  ThreadSet Unjoinable(const Statement& event) const {
    return threads_.WithDescendants(threads_.Starts(event) & kUnknownThreads);
  }

  bool Call(const Statement& call, ThreadEffect& state) const {
    const Callees& callees = CalleesOf(call);
    std::optional<ThreadEffect> after;
    if (callees.unknown || callees.functions.empty()) {
      after = state;
      Start(Unjoinable(call), Unjoinable(call), *after);
    }
    for (const SymbolId callee : callees.functions) {
      const std::optional<ThreadEffect>& effect = threads_.effects_[callee];
      if (effect)
        MergeInto(after, {effect->ApplyTo(state.from_none), effect->ApplyTo(state.from_one)});
    }
    if (after) state = *after;
    return after.has_value();
  }

  const Threads& threads_;
  std::optional<ThreadEffect> returned_;
};

Threads::Threads(const CallGraph& graph)
    : graph_(graph),
      started_in_(graph.program().symbols().size()),
      effects_(graph.program().symbols().size()),
      states_(graph.program().bodies().size()) {
  NumberThreads();
  FindDescendants();
  FindJoinable();
  const auto summarise = [&](SymbolId function) { return Summarise(function); };
  graph.UpdateUpwards(graph.bottom_up(), summarise);
  while (UpdateSurvivors()) graph.UpdateUpwards(joiners_, summarise);
}

void Threads::NumberThreads() {
  entries_[std::countr_zero(kUnknownThreads)] = graph_.callbacks();
  for (const SymbolId function : graph_.bottom_up()) {
    graph_.ForEachEvent(function, [&](Position position) {
      const Statement& event = *position.statement;
      if (event.op() == summary::JOIN && (joiners_.empty() || joiners_.back() != function))
        joiners_.push_back(function);
      threads_may_stop_ |= event.op() == summary::END_THREAD;
      if (event.op() != summary::SPAWN) return;
      const int thread = kFirstStartedThread +
                         static_cast<int>(threads_.size() % (kThreadBits - kFirstStartedThread));
      threads_[&event] = Bit(thread);
      for (const SymbolId entry : graph_.points_to().CalleesOf(event).functions)
        entries_[thread].push_back(entry);
    });
  }
}

ThreadSet Threads::OwnStarts(const Statement& event) const {
  if (event.op() != summary::CALL && event.op() != summary::SPAWN && event.op() != summary::ESCAPE)
    return 0;
  const bool enters_unknown_code =
      event.op() == summary::ESCAPE || graph_.points_to().CalleesOf(event).unknown;
  return (enters_unknown_code && !graph_.callbacks().empty() ? kUnknownThreads : 0) |
         (event.op() == summary::SPAWN && !graph_.points_to().CalleesOf(event).functions.empty()
              ? StartedBy(event)
              : 0);
}

ThreadSet Threads::Starts(const Statement& event) const {
  return WithDescendants(OwnStarts(event));
}

ThreadSet Threads::WithDescendants(ThreadSet threads) const {
  ThreadSet all = threads;
  ForEachThread(threads, [&](int thread) { all |= descendants_[thread]; });
  return all;
}

void Threads::FindDescendants() {
  graph_.UpdateUpwards(graph_.bottom_up(), [&](SymbolId function) {
    ThreadSet started = 0;
    graph_.ForEachEvent(function, [&](Position position) {
      const Statement& event = *position.statement;
      started |= OwnStarts(event);
      if (event.op() != summary::CALL && event.op() != summary::AT_THREAD_EXIT) return;
      for (const SymbolId callee : graph_.points_to().CalleesOf(event).functions)
        started |= started_in_[callee];
    });
    return std::exchange(started_in_[function], started) != started;
  });
  std::array<ThreadSet, kThreadBits> children{};
  for (int thread = 0; thread < kThreadBits; ++thread) {
    for (const SymbolId entry : entries_[thread]) children[thread] |= started_in_[entry];
  }
  for (const auto* list : {&graph_.constructors(), &graph_.exit_handlers()}) {
    for (const SymbolId function : *list) children[0] |= started_in_[function];
  }
  children[0] |= started_in_[graph_.program().main()];
  descendants_ = children;
  for (int round = 0; round < std::bit_width(unsigned{kThreadBits}); ++round) {
    for (ThreadSet& descendants : descendants_) descendants = WithDescendants(descendants);
  }
  for (ThreadSet& started : started_in_) started = WithDescendants(started);
  for (int thread = 0; thread < kThreadBits; ++thread) {
    ThreadSet foreign = kUnknownThreads;
    ForEachThread(~WithDescendants(Bit(thread)),
                  [&](int other) { foreign |= children[other] & ~Bit(thread); });
    // An ancestor's other children lead to this thread only if they also start it.
    own_descendants_[thread] =
        descendants_[thread] & ~WithDescendants(foreign & descendants_[thread]);
  }
}

void Threads::FindJoinable() {
  const PointsTo& points_to = graph_.points_to();
  const auto note = [&](const Object& handle) {
    if (handle.kind == Object::kThread) joinable_ |= StartedBy(*handle.origin.statement);
  };
  for (const SymbolId function : joiners_) {
    graph_.ForEachEvent(function, [&](Position join) {
      if (join.statement->op() != summary::JOIN) return;
      for (const CellId cell : points_to.CellsOf(join.body->NodeOf(join.statement->value())))
        note(points_to.memory.ObjectOf(cell));
    });
  }
  for (ObjectId id = 0; id < points_to.memory.object_count(); ++id) {
    if (points_to.memory.object(id).escaped) note(points_to.memory.object(id));
  }
  joinable_ = WithDescendants(joinable_);
}

bool Threads::Summarise(SymbolId function) {
  Transfer transfer(*this);
  for (const BodyId body : graph_.program().symbols()[function].bodies) {
    states_[body] = SolveForward(graph_.program().bodies()[body], ThreadEffect(), transfer);
  }
  return transfer.returned() && MergeInto(effects_[function], *transfer.returned());
}

bool Threads::UpdateSurvivors() {
  bool changed = false;
  for (int thread = 0; thread < kThreadBits; ++thread) {
    ThreadSet survivors = threads_may_stop_ ? descendants_[thread] : survivors_[thread];
    for (const SymbolId entry : entries_[thread]) {
      if (effects_[entry]) survivors |= effects_[entry]->from_none.some & descendants_[thread];
    }
    changed |= std::exchange(survivors_[thread], survivors) != survivors;
  }
  return changed;
}

const Statement* Threads::SpawnOf(Position join) const {
  const auto cells = graph_.points_to().CellsOf(join.body->NodeOf(join.statement->value()));
  if (cells.size() != 1) return nullptr;
  const Object& handle = graph_.points_to().memory.ObjectOf(cells[0]);
  return handle.kind == Object::kThread ? handle.origin.statement : nullptr;
}

ThreadSet Threads::EndedBy(Position join) const {
  const Statement* spawn = SpawnOf(join);
  if (spawn == nullptr || Has(*spawn, summary::GROUP) != Has(*join.statement, summary::GROUP))
    return 0;
  const int thread = std::countr_zero(StartedBy(*spawn));
  // A thread that starts its own kind leaves some of that kind behind.
  return (Bit(thread) & ~descendants_[thread]) |
         (own_descendants_[thread] & ~survivors_[thread] & ~Bit(thread));
}

}  // namespace racehive::analysis
