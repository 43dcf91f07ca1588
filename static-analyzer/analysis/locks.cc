#include "static-analyzer/analysis/locks.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

using summary::Statement;

template <typename Predicate>
void RemoveIf(Lockset& held, Predicate predicate) {
  auto& locks = held.locks();
  locks.erase(std::remove_if(locks.begin(), locks.end(), predicate), locks.end());
}

void NoteUnknownCode(Lockset& held) {
  for (HeldLock& lock : held.locks()) lock.crossed_unknown_code = true;
}

void Doubt(Lockset& held) {
  for (HeldLock& lock : held.locks()) lock.doubted |= !lock.once;
}

void DropConditional(Lockset& held) {
  RemoveIf(held, [](const HeldLock& lock) { return lock.condition != summary::ALWAYS; });
}

}  // namespace

class Locks::Transfer {
 public:
  explicit Transfer(const Locks& locks) : locks_(locks), terms_(locks.terms_) {}

  bool Apply(Position position, LockEffect& state) {
    const Statement& event = *position.statement;
    switch (event.op()) {
      case summary::LOCK:
        state.acquired.Add({.name = NameOf(position),
                            .shared = Has(event, summary::SHARED),
                            .once = Has(event, summary::ONCE),
                            .exposed = locks_.IsExposed(position.body->NodeOf(event.base())),
                            .condition = event.condition(),
                            .variable = event.value()});
        return true;
      case summary::UNLOCK:
        Unlock({NameOf(position), position.body->NodeOf(event.base())}, false, state);
        return true;
      case summary::REENTER:
        Doubt(state.acquired);
        state.doubts_all = true;
        return true;
      case summary::CALL:
        return Call(position, state);
      default:
        return true;
    }
  }

  void Unwind(Position position, LockEffect& state) {
    const Callees& callees = CalleesOf(position);
    if (Has(*position.statement, summary::MODELLED)) return;
    ApplyCallee({.ran_unknown_code = callees.unknown}, position, state);
    for (const SymbolId callee : callees.functions)
      ApplyCallee(locks_.summaries_[callee].thrown, position, state);
  }

  static void Assume(uint32_t variable, bool nonzero, LockEffect& state) {
    const summary::Condition met = nonzero ? summary::IF_NONZERO : summary::IF_ZERO;
    RemoveIf(state.acquired, [&](const HeldLock& lock) {
      return lock.variable == variable && lock.condition != met;
    });
    for (HeldLock& lock : state.acquired.locks()) {
      if (lock.variable != variable) continue;
      lock.condition = summary::ALWAYS;
      lock.variable = 0;
    }
  }

  void Return(const summary::Block& block, const LockEffect& state) {
    for (const bool nonzero : {false, true}) {
      if (block.returned_condition() == (nonzero ? summary::IF_ZERO : summary::IF_NONZERO))
        continue;
      LockEffect outcome = state;
      if (block.returned() != 0)
        Assume(block.returned(), nonzero != block.returned_negated(), outcome);
      DropConditional(outcome.acquired);
      MergeInto(nonzero ? summary_.if_nonzero : summary_.if_zero, outcome);
    }
  }

  const Summary& summary() const { return summary_; }

 private:
  const Callees& CalleesOf(Position call) const {
    return locks_.graph_.points_to().CalleesOf(*call.statement);
  }

  LockName NameOf(Position position) const {
    const Statement& event = *position.statement;
    LockName name{.address = terms_.AddressOf(*position.body, event.base()),
                  .label = locks_.names_.Intern(position.body->Text(event.label()))};
    locks_.Locate(position.body->NodeOf(event.base()), 0, name);
    return name;
  }

  void Unlock(const Release& release, bool every_hold, LockEffect& state) const {
    if (!locks_.Apply(release, every_hold, state.acquired)) state.AddRelease(release);
  }

  // Renames a callee's lock. Returns the caller's variable that it lies in, or zero.
  uint32_t Import(LockName& name, Position call) const {
    const Term term = terms_[name.address.term];
    const int32_t offset = name.address.offset;
    name.address = terms_.ToCaller(name.address, locks_.ArgumentsOf(call));
    if (term.kind != Term::kParameter || name.address.term == 0) return 0;
    const uint32_t argument = call.statement->arguments(static_cast<int>(term.subject));
    locks_.Locate(call.body->NodeOf(argument), offset, name);
    return argument;
  }

  void ApplyCallee(const LockEffect& effect, Position call, LockEffect& state) const {
    if (effect.ran_unknown_code) NoteUnknownCode(state.acquired);
    if (effect.doubts_all) Doubt(state.acquired);
    state.ran_unknown_code |= effect.ran_unknown_code;
    state.doubts_all |= effect.doubts_all;
    for (Release release : effect.released) {
      const int32_t offset = release.name.address.offset;
      if (const uint32_t argument = Import(release.name, call)) {
        release.node = call.body->NodeOf(argument);
        release.offset = offset;
      }
      Unlock(release, true, state);
    }
    for (HeldLock lock : effect.acquired.locks()) {
      Import(lock.name, call);
      if (lock.condition != summary::ALWAYS) lock.variable = call.statement->result();
      const bool is_lost =
          lock.once && lock.name.address.term == 0 && lock.name.object == kUnknownObject;
      if (!is_lost && (lock.condition == summary::ALWAYS || lock.variable != 0))
        state.acquired.Add(lock);
    }
  }

  // One effect in which a lock that only one result implies depends on that result.
  static std::optional<LockEffect> Combined(const Summary& summary) {
    if (!summary.if_zero || !summary.if_nonzero)
      return summary.if_zero ? summary.if_zero : summary.if_nonzero;
    LockEffect common = *summary.if_zero;
    if (common == *summary.if_nonzero) return common;
    common.Merge(*summary.if_nonzero);
    const Lockset always = common.acquired;
    for (const bool nonzero : {false, true}) {
      for (HeldLock lock : (nonzero ? summary.if_nonzero : summary.if_zero)->acquired.locks()) {
        const auto is_it = [&](const HeldLock& held) { return held.name.label == lock.name.label; };
        if (absl::c_any_of(always.locks(), is_it)) continue;
        lock.condition = nonzero ? summary::IF_NONZERO : summary::IF_ZERO;
        common.acquired.Add(lock);
      }
    }
    return common;
  }

  bool Call(Position call, LockEffect& state) const {
    const Callees& callees = CalleesOf(call);
    if (Has(*call.statement, summary::MODELLED)) return true;
    std::optional<LockEffect> after;
    const auto add_outcome = [&](const LockEffect& effect) {
      LockEffect outcome = state;
      ApplyCallee(effect, call, outcome);
      MergeInto(after, outcome);
    };
    if (callees.unknown || callees.functions.empty())
      add_outcome({.ran_unknown_code = callees.unknown});
    for (const SymbolId callee : callees.functions) {
      if (const std::optional<LockEffect> effect = Combined(locks_.summaries_[callee]))
        add_outcome(*effect);
    }
    if (!after) return false;
    state = *std::move(after);
    return true;
  }

  const Locks& locks_;
  Terms& terms_;
  Summary summary_;
};

Locks::Locks(const CallGraph& graph, Terms& terms, Names& names)
    : graph_(graph),
      terms_(terms),
      names_(names),
      summaries_(graph.program().symbols().size()),
      states_(graph.program().bodies().size()) {
  graph.UpdateUpwards(graph.bottom_up(), [&](SymbolId function) { return Summarise(function); });
  for (const SymbolId callback : graph.callbacks()) {
    for (Release release : summaries_[callback].thrown.released) {
      release.name.address = {};
      // Exposed locks are in doubt after unknown code anyway.
      const auto cells = graph.points_to().CellsOf(release.node);
      const auto is_private = [&](CellId cell) {
        return !graph.points_to().memory.ObjectOf(cell).escaped;
      };
      if (absl::c_any_of(cells, is_private)) released_by_callbacks_.push_back(release);
    }
  }
}

bool Locks::Summarise(SymbolId function) {
  Transfer transfer(*this);
  Summary& summary = summaries_[function];
  bool changed = false;
  for (const BodyId id : graph_.program().symbols()[function].bodies) {
    const Body& body = graph_.program().bodies()[id];
    states_[id] = SolveForward(body, LockEffect(), transfer);
    size_t position = 0;
    for (const summary::Block& block : body.code->blocks()) {
      for (const Statement& event : block.events()) {
        const LockEffect* before = states_[id].Before(position++);
        // An exception leaves from a call, or from the end of a block.
        if (before == nullptr || (event.op() != summary::CALL && event.op() != summary::UNLOCK))
          continue;
        LockEffect thrown = *before;
        if (event.op() == summary::CALL) {
          transfer.Unwind({&body, &event}, thrown);
        } else {
          transfer.Apply({&body, &event}, thrown);
        }
        changed |= summary.thrown.MergeReleases(thrown);
      }
    }
  }
  const Summary& found = transfer.summary();
  if (found.if_zero) changed |= MergeInto(summary.if_zero, *found.if_zero);
  if (found.if_nonzero) changed |= MergeInto(summary.if_nonzero, *found.if_nonzero);
  return changed;
}

absl::InlinedVector<Address, 6> Locks::ArgumentsOf(Position call) const {
  absl::InlinedVector<Address, 6> arguments;
  for (const uint32_t argument : call.statement->arguments())
    arguments.push_back(terms_.AddressOf(*call.body, argument));
  return arguments;
}

void Locks::Locate(Node node, int32_t offset, LockName& name) const {
  const Memory& memory = graph_.points_to().memory;
  const auto cells = graph_.points_to().CellsOf(node);
  if (cells.size() != 1) return;
  const ObjectId id = memory.cell(cells[0]).object;
  const std::optional<Offsets> offsets = memory.Shifted(cells[0], offset);
  if (!offsets) return;
  if (const Object& object = memory.object(id); object.kind == Object::kGlobal) {
    name.label =
        names_.Intern(NameInGlobal(graph_.program().symbols()[object.symbol].facts, *offsets, 1));
  }
  if (!offsets->exact() || !graph_.IsSingle(id)) return;
  name.object = id;
  name.offset = offsets->first;
}

bool Locks::IsExposed(Node node) const {
  const PointsTo& points_to = graph_.points_to();
  return absl::c_any_of(points_to.CellsOf(node),
                        [&](CellId cell) { return points_to.memory.ObjectOf(cell).escaped; });
}

bool Locks::MayRelease(const Release& release, const HeldLock& lock) const {
  // Only its own end gives up an initialisation's lock, and that names it exactly.
  if (lock.once) return false;
  if (lock.name.object == kUnknownObject) return true;
  const Memory& memory = graph_.points_to().memory;
  return absl::c_any_of(graph_.points_to().CellsOf(release.node), [&](CellId cell) {
    if (cell == kUnknownCell) return memory.object(lock.name.object).escaped;
    if (memory.cell(cell).object != lock.name.object) return false;
    const std::optional<Offsets> offsets = memory.Shifted(cell, release.offset);
    return offsets && MayOverlap(*offsets, 1, Offsets::Exactly(lock.name.offset), 1);
  });
}

bool Locks::Apply(const Release& release, bool every_hold, Lockset& held) const {
  auto& locks = held.locks();
  bool found = false;
  for (size_t i = locks.size(); i-- > 0 && (every_hold || !found);) {
    if (!locks[i].name.CertainlyIs(release.name) || (locks[i].once && locks[i].shared)) continue;
    found |= locks[i].condition == summary::ALWAYS;
    locks.erase(locks.begin() + static_cast<ptrdiff_t>(i));
  }
  if (found) return true;
  // It is most likely meant for the last lock of the same name.
  const auto likely = std::find_if(locks.rbegin(), locks.rend(), [&](const HeldLock& lock) {
    return lock.name.label == release.name.label && MayRelease(release, lock);
  });
  if (likely != locks.rend()) locks.erase(std::next(likely).base());
  for (HeldLock& lock : locks) lock.doubted |= MayRelease(release, lock);
  return false;
}

Lockset Locks::Held(const Lockset& entry, const LockEffect& effect) const {
  Lockset held = entry;
  if (effect.ran_unknown_code) NoteUnknownCode(held);
  if (effect.doubts_all) Doubt(held);
  for (const Release& release : effect.released) Apply(release, true, held);
  for (const HeldLock& lock : effect.acquired.locks()) {
    if (lock.condition == summary::ALWAYS) held.Add(lock);
  }
  return held;
}

Lockset Locks::ForCallee(Lockset held, Position call) const {
  if (held.locks().empty()) return held;
  const auto arguments = ArgumentsOf(call);
  for (HeldLock& lock : held.locks()) {
    lock.name.address = terms_.ToCallee(lock.name.address, arguments);
  }
  return held;
}

bool Locks::IsCertain(const HeldLock& lock) const {
  if (lock.doubted) return false;
  if (!lock.crossed_unknown_code || lock.once) return true;
  return !lock.exposed && absl::c_none_of(released_by_callbacks_, [&](const Release& release) {
    return MayRelease(release, lock);
  });
}

}  // namespace racehive::analysis
