#include "static-analyzer/analysis/accesses.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "static-analyzer/analysis/sorted_set.h"
#include "static-analyzer/probe_table.h"

namespace racehive::analysis {
namespace {

using summary::Statement;

// How many steps of pointer arithmetic may lie between a lock's object and its data.
constexpr int kMaxIndexDepth = 4;

Part::Type TypeOf(const Statement& access) {
  if (access.call() != 0 || access.kind() == ATOMIC_READ || access.kind() == ATOMIC_WRITE)
    return Part::kAny;
  if (Has(access, summary::POINTER_VALUE)) return Part::kPointer;
  return Has(access, summary::FLOAT_VALUE) ? Part::kFloat : Part::kInteger;
}

class Gatherer {
 public:
  Gatherer(const CallGraph& graph, const Contexts& contexts, const Locks& locks,
           const Sharing& sharing, const Counters& counters, Terms& terms, Names& names)
      : graph_(graph),
        points_to_(graph.points_to()),
        memory_(points_to_.memory),
        contexts_(contexts),
        locks_(locks),
        sharing_(sharing),
        counters_(counters),
        terms_(terms),
        names_(names) {
    result_.parts.resize(memory_.object_count());
    result_.relaxed.resize(memory_.object_count());
  }

  Accesses Gather() && {
    for (const SymbolId function : graph_.bottom_up()) {
      contexts_.ForEach(function, summary::ACCESS, [&](Position access, const Context& context) {
        if (!context.alone()) Add(access, context);
      });
    }
    return std::move(result_);
  }

 private:
  void Add(Position position, const Context& context) {
    const Statement& access = *position.statement;
    if (DeclaresOwner(position.body->Text(access.call()))) return;
    const auto cells = points_to_.TargetsOf(position);
    const bool may_be_unknown = absl::c_linear_search(cells, kUnknownCell);
    const auto in_first_object = [&](CellId cell) {
      return memory_.cell(cell).object == memory_.cell(cells[0]).object;
    };
    Behaviour behaviour{
        .kind = access.kind(),
        .threads = context.threads,
        .concurrent = contexts_.ConcurrentWith(context),
        .probably_over = contexts_.ProbablyOver(context),
        .unpublished = Has(access, summary::UNPUBLISHED),
        .lifetime = Has(access, summary::LIFETIME),
        .exiting = context.exiting,

        .one_of_several = cells.size() > 1 && absl::c_all_of(cells, in_first_object),
        .in_library = position.body->PlaceOf(access).in_library(),
        .thread_own = Has(access, summary::THREAD_OWN),
        .opaque_object = Has(access, summary::OPAQUE_OBJECT),
        .scalar = access.call() == 0 || position.body->Text(access.call()).starts_with("std::"),
        .single = context.threads == kMainThread && graph_.RunsOnce(position.body->symbol)};
    // The C++ library's condition variables are constructed and destroyed by such calls.
    behaviour.scalar &= !behaviour.lifetime;
    const NameId field = Has(access, summary::INDIRECT_LABEL)
                             ? 0
                             : names_.Intern(position.body->Text(access.label()));
    const bool is_container = access.size() == 1 && access.call() != 0;
    const CounterId counter =
        access.numbers().empty() ? 0 : counters_.Of(*position.body, access.numbers(0));
    std::optional<BehaviourId> unlocked;
    for (const CellId cell : cells) {
      const ObjectId id = memory_.cell(cell).object;
      const Object& object = memory_.object(id);
      if (object.constant || !sharing_.IsShared(id) ||
          (may_be_unknown && object.escaped && cell != kUnknownCell))
        continue;
      const std::optional<Offsets> offsets = memory_.Shifted(cell, access.offset());
      if (!offsets || (object.size != 0 && static_cast<uint32_t>(offsets->first) >= object.size))
        continue;
      if (Has(access, summary::FREES_HEAP) && object.kind != Object::kHeap && id != kUnknownObject)
        continue;
      if (access.kind() == FREE && access.offset() == 0 && memory_.cell(cell).sentinel) continue;
      if (Has(access, summary::RELAXED)) result_.relaxed[id] = true;
      if (id != kUnknownObject) {
        behaviour.to_known_object = false;
        if (!unlocked || !context.locks.locks().empty() || counter != 0) {
          behaviour.element = ElementOf(position, counter, id);
          behaviour.guards = GuardsOf(position, context.locks, id);
          unlocked = Intern(behaviour);
        }
        Record(id,
               {*offsets, SizeOf(position, object, *offsets), field, is_container, TypeOf(access)},
               *unlocked, position);
      }
      if (object.escaped) {
        behaviour.to_known_object = id != kUnknownObject;
        behaviour.element = {};
        behaviour.guards = GuardsOf(position, context.locks, kUnknownObject);
        Record(kUnknownObject, {Offsets::Anywhere(), 0, field}, Intern(behaviour), position);
      }
    }
  }

  // A string ends within its array. For a global's field, only the global's layout tells where.
  uint32_t SizeOf(Position position, const Object& object, const Offsets& offsets) const {
    const Statement& access = *position.statement;
    if (access.size() != 0 || object.kind != Object::kGlobal || !offsets.exact())
      return access.size();
    const std::string& call = position.body->Text(access.call());
    if (!absl::StrContains(call, "str") && !absl::StrContains(call, "printf")) return 0;
    const auto& fields = graph_.program().symbols()[object.symbol].facts.fields();
    const auto start = static_cast<uint32_t>(offsets.first);
    const auto next = absl::c_find_if(
        fields, [&](const summary::Field& field) { return field.offset() > start; });
    const bool in_array =
        next != fields.begin() && next != fields.end() && std::prev(next)->path().ends_with("[]");
    return in_array ? next->offset() - start : 0;
  }

  // Where in `object` the variable points, if that is certain.
  std::optional<int32_t> OffsetIn(ObjectId object, Node node) const {
    std::optional<int32_t> offset;
    for (const CellId id : points_to_.CellsOf(node)) {
      const Cell& cell = memory_.cell(id);
      if (cell.object != object) continue;
      if (offset || !cell.offsets.exact()) return std::nullopt;
      offset = cell.offsets.first;
    }
    return offset;
  }

  OwnElement ElementOf(Position position, CounterId counter, ObjectId object) const {
    if (counter == 0) return {};
    const Statement& access = *position.statement;
    const std::optional<int32_t> start = OffsetIn(object, position.body->NodeOf(access.value()));
    return start ? OwnElement{counter, *start, access.stride()} : OwnElement{};
  }

  // Adds the guards of a lock that is reached from the pointer that the access starts from.
  void AddRelativeGuards(Position position, Address lock, ObjectId object, Guard guard,
                         absl::InlinedVector<Guard, 2>& guards) {
    const Body& body = *position.body;
    const Statement& access = *position.statement;
    const auto add = [&](Guard::Kind kind, int64_t subject, int64_t offset) {
      guard.kind = kind;
      guard.subject = subject;
      guard.offset = static_cast<int32_t>(offset);
      guards.push_back(guard);
    };
    const Address data = terms_.AddressOf(body, access.base());
    // Accesses of one size to aligned scalars overlap only if they start at the same byte.
    if (data.term == lock.term && access.size() != 0 && access.size() <= sizeof(void*)) {
      add(Guard::kBeside, access.size(), int64_t{lock.offset} - data.offset - access.offset());
    }
    if (object == kUnknownObject) return;
    const Term& term = terms_[lock.term];
    const Term loaded = term.kind == Term::kLoad ? term : Term();
    uint32_t variable = access.base();
    for (int depth = 0; depth <= 2 * kMaxIndexDepth && variable != 0; ++depth) {
      const Address outer = terms_.AddressOf(body, variable);
      const bool related = outer.term == lock.term || outer.term == loaded.subject;
      if (const auto start = related ? OffsetIn(object, body.NodeOf(variable)) : std::nullopt) {
        const int64_t origin = int64_t{*start} - outer.offset;
        if (outer.term == lock.term) return add(Guard::kInObject, 0, origin + lock.offset);
        return add(Guard::kPointedTo, origin + loaded.offset, lock.offset);
      }
      const Statement* step = terms_.DefinitionOf(body, variable);
      const bool stays =
          step != nullptr && (step->op() == summary::SHIFT || step->op() == summary::INDEX);
      variable = stays ? step->base() : 0;
    }
  }

  absl::InlinedVector<Guard, 2> GuardsOf(Position access, const Lockset& held, ObjectId object) {
    absl::InlinedVector<Guard, 2> guards;
    for (const HeldLock& lock : held.locks()) {
      const Guard guard{.shared = lock.shared, .once = lock.once, .label = lock.name.label};
      const size_t before = guards.size();
      if (locks_.IsCertain(lock)) {
        if (lock.name.object != kUnknownObject) {
          const bool is_own = lock.name.object == object;
          guards.push_back({is_own ? Guard::kInObject : Guard::kSingle,
                            is_own ? 0 : lock.name.object, lock.name.offset, guard.shared,
                            guard.once, guard.label});
        }
        if (lock.name.address.term != 0)
          AddRelativeGuards(access, lock.name.address, object, guard, guards);
      }
      if (guards.size() == before && !lock.once) guards.push_back(guard);
    }
    SortWithoutRepeats(guards);
    return guards;
  }

  BehaviourId Intern(const Behaviour& behaviour) {
    const auto [entry, is_new] = behaviour_ids_.try_emplace(behaviour, result_.behaviours.size());
    if (is_new) result_.behaviours.push_back(behaviour);
    return entry->second;
  }

  // The position of an item among `count`, or `count` if it is new. Most lists are short, and
  // searching those is much faster than a table with an entry for everything in the program.
  template <typename Key, typename Matches>
  static uint32_t Find(size_t count, Matches matches, absl::flat_hash_map<Key, uint32_t>& rest,
                       const Key& key) {
    constexpr size_t kSearched = 8;
    for (uint32_t i = 0; i < std::min(count, kSearched); ++i) {
      if (matches(i)) return i;
    }
    return count < kSearched ? count : rest.try_emplace(key, count).first->second;
  }

  void Record(ObjectId object, const Part& part, BehaviourId behaviour, Position access) {
    std::vector<Part>& parts = result_.parts[object];
    const auto key = [&](const Part& of) {
      return std::tuple(object, of.offsets, of.size, of.field, of.type);
    };
    const uint32_t position = Find(
        parts.size(), [&](uint32_t i) { return key(parts[i]) == key(part); }, part_positions_,
        key(part));
    if (position == parts.size()) parts.push_back(part);
    parts[position].is_container |= part.is_container;
    std::vector<ClassId>& classes = parts[position].classes;
    const uint32_t found =
        Find(classes.size(),
             [&](uint32_t i) { return result_.classes[classes[i]].behaviour == behaviour; },
             class_positions_, {object, position, behaviour});
    if (found == classes.size()) {
      classes.push_back(result_.classes.size());
      result_.classes.push_back({behaviour, {}});
    }
    std::vector<Position>& accesses = result_.classes[classes[found]].accesses;
    if (accesses.empty() || accesses.back().statement != access.statement)
      accesses.push_back(access);
  }

  const CallGraph& graph_;
  const PointsTo& points_to_;
  const Memory& memory_;
  const Contexts& contexts_;
  const Locks& locks_;
  const Sharing& sharing_;
  const Counters& counters_;
  Terms& terms_;
  Names& names_;
  Accesses result_;
  absl::flat_hash_map<Behaviour, BehaviourId> behaviour_ids_;
  absl::flat_hash_map<std::tuple<ObjectId, Offsets, uint32_t, NameId, Part::Type>, uint32_t>
      part_positions_;
  absl::flat_hash_map<std::tuple<ObjectId, uint32_t, BehaviourId>, uint32_t> class_positions_;
};

}  // namespace

Accesses GatherAccesses(const CallGraph& graph, const Contexts& contexts, const Locks& locks,
                        const Sharing& sharing, const Counters& counters, Terms& terms,
                        Names& names) {
  return Gatherer(graph, contexts, locks, sharing, counters, terms, names).Gather();
}

}  // namespace racehive::analysis
