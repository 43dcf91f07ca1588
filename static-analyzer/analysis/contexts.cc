#include "static-analyzer/analysis/contexts.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

// A function's further contexts are merged into those that they most resemble.
constexpr size_t kMaxContexts = 8;

bool IsSame(const Context& a, const Context& b) {
  return a.alive == b.alive && a.exiting == b.exiting && a.alone() == b.alone() &&
         a.locks.HasSameLocks(b.locks);
}

// How little merging the two would lose.
int Resemblance(const Context& a, const Context& b) {
  Lockset common = a.locks;
  common.Intersect(b.locks);
  const auto lost =
      static_cast<int>(a.locks.locks().size() + b.locks.locks().size() - 2 * common.locks().size());
  return (a.alone() == b.alone() ? 1000 : 0) + (a.exiting == b.exiting ? 100 : 0) - 4 * lost +
         (a.threads == b.threads ? 2 : 0) + (a.alive == b.alive ? 1 : 0);
}

bool Merge(Context& into, const Context& other) {
  const auto before = std::tuple(into.threads, into.alive, into.exiting);
  into.threads |= other.threads;
  into.alive = into.alive | other.alive;
  into.exiting &= other.exiting;
  return into.locks.Intersect(other.locks) ||
         before != std::tuple(into.threads, into.alive, into.exiting);
}

bool LeadsOn(summary::Op op) {
  return op == summary::CALL || op == summary::SPAWN || op == summary::ESCAPE ||
         op == summary::EXIT || op == summary::AT_THREAD_EXIT;
}

}  // namespace

Contexts::Contexts(const CallGraph& graph, const Threads& threads, const Locks* locks)
    : graph_(graph), threads_(threads), locks_(locks), entries_(graph.program().symbols().size()) {
  const ThreadSet unknown = threads.WithDescendants(kUnknownThreads);
  NoteOverlap(unknown, unknown);
  for (const SymbolId callback : graph.callbacks()) Enter(callback, {.threads = kUnknownThreads});
  // Constructors run in no known order.
  ThreadSet early = 0;
  for (const SymbolId constructor : graph.constructors()) early |= threads.StartedIn(constructor);
  Context start{.threads = kMainThread, .alive = {early, early}};
  for (const SymbolId constructor : graph.constructors()) Enter(constructor, start);
  if (const SymbolId main = graph.program().main(); main != kPlainConstant) {
    Enter(main, start);
    if (const auto& effect = threads.EffectOf(main))
      Exit({kMainThread, effect->ApplyTo(start.alive)});
  } else {
    Exit({kMainThread, start.alive | Alive{unknown, unknown}});
  }
  for (uint32_t height = graph.bottom_up().size(); !pending_.empty();) {
    auto next = pending_.upper_bound(height);
    if (next == pending_.end()) next = pending_.begin();
    height = *next;
    pending_.erase(next);
    Walk(graph.bottom_up()[height], LeadsOn,
         [&](Position position, const Context& context) { Follow(position, context); });
  }
}

void Contexts::Enter(SymbolId function, const Context& context) {
  std::vector<Context>& known = entries_[function];
  auto closest =
      absl::c_find_if(known, [&](const Context& other) { return IsSame(context, other); });
  if (closest == known.end() && known.size() == kMaxContexts) {
    int best = 0;
    for (auto other = known.begin(); other != known.end(); ++other) {
      const int resemblance = Resemblance(context, *other);
      if (closest == known.end() || resemblance > best)
        std::tie(closest, best) = std::pair(other, resemblance);
    }
  }
  if (closest == known.end()) {
    known.push_back(context);
  } else if (!Merge(*closest, context)) {
    return;
  }
  pending_.insert(graph_.Height(function));
}

void Contexts::Walk(SymbolId function, absl::FunctionRef<bool(summary::Op)> wanted,
                    Visit visit) const {
  // A recursive call may add to them.
  const std::vector<Context> entries = entries_[function];
  std::vector<Context> current(entries.size());
  for (const BodyId id : graph_.program().symbols()[function].bodies) {
    const Body& body = graph_.program().bodies()[id];
    const LockEffect no_locks;
    std::pair<const ThreadEffect*, const LockEffect*> applied;
    size_t count = 0;
    for (const summary::Block& block : body.code->blocks()) {
      for (const summary::Statement& event : block.events()) {
        const size_t position = count++;
        if (!wanted(event.op())) continue;
        const ThreadEffect* started = threads_.StatesOf(id).Before(position);
        const LockEffect* taken =
            locks_ != nullptr ? locks_->StatesOf(id).Before(position) : &no_locks;
        if (started == nullptr || taken == nullptr) continue;
        const bool is_current =
            std::exchange(applied, {started, taken}) == std::pair(started, taken);
        for (size_t i = 0; i < entries.size(); ++i) {
          if (!is_current) {
            current[i] = {entries[i].threads, started->ApplyTo(entries[i].alive),
                          entries[i].exiting};
            if (locks_ != nullptr) current[i].locks = locks_->Held(entries[i].locks, *taken);
          }
          visit({&body, &event}, current[i]);
        }
      }
    }
  }
}

void Contexts::Follow(Position position, const Context& context) {
  const summary::Statement& event = *position.statement;
  if (event.op() == summary::EXIT) return Exit(context);
  const ThreadSet started = threads_.Starts(event);
  NoteOverlap(started,
              (context.alive.some & ~kAfterJoin) | (Has(event, summary::REPEATED) ? started : 0));
  const auto& [callees, unknown] = graph_.points_to().CalleesOf(event);
  // A library may call `exit`, as many do on a fatal error.
  if (unknown && graph_.points_to().has_foreign_code) Exit(context);
  if (callees.empty()) return;
  Context inside = context;
  if (event.op() == summary::SPAWN) {
    inside = {.threads = threads_.StartedBy(event)};
  } else if (event.op() == summary::AT_THREAD_EXIT) {
    ThreadSet running = 0;
    ForEachThread(context.threads, [&](int thread) {
      running |= threads_.WithDescendants(ThreadSet{1} << thread) & ~(ThreadSet{1} << thread);
    });
    inside = {context.threads, {running, running}, true};
  } else if (locks_ != nullptr && !context.alone()) {
    inside.locks = locks_->ForCallee(context.locks, position);
  } else {
    // Locks matter to a lone thread only if the callee starts another.
    const auto starts = [&](SymbolId callee) { return threads_.StartedIn(callee) != 0; };
    const bool matter = locks_ != nullptr && absl::c_any_of(callees, starts);
    inside.locks = matter ? locks_->ForCallee(context.locks, position) : Lockset();
  }
  for (const SymbolId callee : callees) Enter(callee, inside);
}

void Contexts::Exit(const Context& context) {
  if (!exits_.insert({context.threads, context.alive.some, context.alive.many}).second) return;
  ThreadSet late = 0;
  for (const SymbolId handler : graph_.exit_handlers()) late |= threads_.StartedIn(handler);
  for (const SymbolId handler : graph_.exit_handlers()) {
    Enter(handler, {context.threads, context.alive | Alive{late, late}, true});
  }
}

void Contexts::NoteOverlap(ThreadSet started, ThreadSet running) {
  if (started == 0) return;
  ForEachThread(started, [&](int thread) { overlaps_[thread] |= running; });
  ForEachThread(running, [&](int thread) { overlaps_[thread] |= started; });
}

void Contexts::ForEach(SymbolId function, summary::Op op, Visit visit) const {
  Walk(function, [&](summary::Op other) { return other == op; }, visit);
}

ThreadSet Contexts::ConcurrentWith(const Context& context) const {
  ThreadSet concurrent = context.alive.some & ~kAfterJoin;
  ForEachThread(context.threads, [&](int thread) { concurrent |= overlaps_[thread]; });
  return concurrent;
}

}  // namespace racehive::analysis
