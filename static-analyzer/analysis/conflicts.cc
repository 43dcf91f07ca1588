#include "static-analyzer/analysis/conflicts.h"

#include <numeric>

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

// An object with more overlapping pairs of parts is judged field by field, and then as a whole.
constexpr size_t kMaxPartPairs = 20'000;
constexpr size_t kMaxOverlapTests = 2'000'000;
// Past this many pairs of behaviours, each is weighed only against its first conflict.
constexpr size_t kMaxWeighedPairs = 100'000;
// A range with more accesses than this joins no field's candidate, or every one would repeat it.
constexpr size_t kMaxRangeAccesses = 48;
// The most bytes that a standard container has.
constexpr uint32_t kContainerSize = 80;
constexpr int32_t kWord = sizeof(void*);

using PartPair = std::pair<const Part*, const Part*>;

// The classes of some parts, by behaviour.
struct Side {
  std::vector<BehaviourId> behaviours;
  std::vector<std::vector<ClassId>> classes;
};

// Whether a pointer that is used as `nameless` says can have been meant for the field. Otherwise
// the field's candidate would take the blame for that pointer's races elsewhere.
bool MayBeTheField(const Part& nameless, const Part& field) {
  const bool walks = nameless.offsets.in_array() ||
                     (nameless.offsets.period != 0 && nameless.offsets.period <= kWord);
  if (walks && field.offsets.exact()) return false;
  if (nameless.type == Part::kAny || field.type == Part::kAny) return true;
  // A small record is passed by value as one integer.
  if (nameless.type == Part::kInteger && nameless.size > field.size && !walks) return true;
  return nameless.type == field.type && nameless.size == field.size;
}

class Finder {
 public:
  Finder(const CallGraph& graph, const Sharing& sharing, const Accesses& accesses,
         const Locations& locations)
      : graph_(graph),
        memory_(graph.points_to().memory),
        sharing_(sharing),
        accesses_(accesses),
        locations_(locations),
        badly_published_(memory_.object_count()) {
    result_.outcomes.resize(accesses.classes.size());
  }

  // Initialisation is safe only if no pointer to the object travels through a race, so the objects
  // that are reached through one are judged again.
  Conflicts Find() && {
    for (ObjectId id = 0; id < memory_.object_count(); ++id) {
      JudgeObject(id, !memory_.object(id).escaped);
      if (accesses_.relaxed[id]) NoteRacyBytes(id, Offsets::Anywhere(), 0);
    }
    std::vector<bool> again = badly_published_;
    sharing_.Close(again);
    for (ObjectId id = 0; id < memory_.object_count(); ++id) {
      if (again[id] && !memory_.object(id).escaped && HasUnpublishedAccess(id))
        JudgeObject(id, false);
    }
    return std::move(result_);
  }

 private:
  bool HasUnpublishedAccess(ObjectId id) const {
    return absl::c_any_of(accesses_.parts[id], [&](const Part& part) {
      return absl::c_any_of(part.classes,
                            [&](ClassId one) { return accesses_.BehaviourOf(one).unpublished; });
    });
  }

  void NoteRacyBytes(ObjectId id, const Offsets& offsets, uint32_t size) {
    for (const Object::Slot& slot : memory_.object(id).stores) {
      if (!MayOverlap(offsets, size, slot.offsets, slot.size)) continue;
      for (const CellId cell : graph_.points_to().CellsOf(slot.node))
        badly_published_[memory_.cell(cell).object] = true;
    }
  }

  // Empty if there are too many.
  static std::optional<std::vector<PartPair>> OverlappingPairs(const std::vector<Part>& parts) {
    std::vector<const Part*> sorted;
    sorted.reserve(parts.size());
    for (const Part& part : parts) sorted.push_back(&part);
    absl::c_stable_sort(sorted, [](const Part* a, const Part* b) {
      return a->offsets.Begin() < b->offsets.Begin();
    });
    std::vector<PartPair> pairs;
    size_t tests = 0;
    for (auto a = sorted.begin(); a != sorted.end(); ++a) {
      const int64_t end = (*a)->offsets.End((*a)->size);
      for (auto b = a; b != sorted.end() && (*b)->offsets.Begin() < end; ++b) {
        ++tests;
        if (MayOverlap((*a)->offsets, (*a)->size, (*b)->offsets, (*b)->size))
          pairs.emplace_back(*a, *b);
      }
      if (pairs.size() > kMaxPartPairs || tests > kMaxOverlapTests) return std::nullopt;
    }
    return pairs;
  }

  void JudgeObject(ObjectId id, bool safely_published) {
    const std::vector<Part>& parts = accesses_.parts[id];
    if (parts.empty()) return;
    object_ = id;
    safely_published_ = safely_published;
    const auto pairs = id != kUnknownObject ? OverlappingPairs(parts) : std::nullopt;
    if (pairs) {
      std::vector<Side> sides;
      sides.reserve(parts.size());
      for (const Part& part : parts) sides.push_back(SideOf({&part, 1}));
      absl::flat_hash_set<const Part*> racy;
      for (const auto& [a, b] : *pairs) {
        if (JudgePair(*a, *b, sides[a - parts.data()], sides[b - parts.data()]))
          racy.insert({a, b});
      }
      for (const Part* part : racy)
        NoteRacyBytes(id, part->offsets, part->is_container ? kContainerSize : part->size);
      return;
    }
    std::map<NameId, std::vector<Part>> fields;
    for (const Part& part : parts) {
      if (part.field != 0) fields[part.field].push_back(part);
    }
    for (const auto& [field, same] : fields) {
      const Side side = SideOf(same);
      JudgeSides(side, side, DoubtsAbout(same.front(), same.back()),
                 [&] { return locations_.OfPart(id, same.front()); });
    }
    const Side all = SideOf(parts);
    const uint16_t doubts = kDifferentTypes | (id == kUnknownObject ? kUnknownPointer : 0);
    if (JudgeSides(all, all, doubts, [&] { return locations_.OfWhole(id); }))
      NoteRacyBytes(id, Offsets::Anywhere(), 0);
  }

  Side SideOf(absl::Span<const Part> parts) const {
    Side side;
    absl::flat_hash_map<BehaviourId, size_t> positions;
    for (const Part& part : parts) {
      for (const ClassId id : part.classes) {
        const BehaviourId behaviour = accesses_.classes[id].behaviour;
        const auto [position, is_new] = positions.try_emplace(behaviour, positions.size());
        if (is_new) {
          side.behaviours.push_back(behaviour);
          side.classes.emplace_back();
        }
        side.classes[position->second].push_back(id);
      }
    }
    return side;
  }

  uint16_t DoubtsAbout(const Part& a, const Part& b) const {
    if (object_ == kUnknownObject) return kUnknownPointer | kManyObjects;
    return (graph_.IsSingle(object_) ? 0 : kManyObjects) |
           (a.offsets.exact() && b.offsets.exact() ? 0 : kManyElements);
  }

  size_t AccessCount(const Part& part) const {
    return std::transform_reduce(part.classes.begin(), part.classes.end(), size_t{0}, std::plus(),
                                 [&](ClassId id) { return accesses_.classes[id].accesses.size(); });
  }

  // The part that a conflict between the two is about, or null if it is neither's.
  const Part* Subject(const Part& a, const Part& b) const {
    const auto width = [](const Part& part) {
      return std::tuple(part.field == 0, part.size == 0, part.size,
                        part.offsets.End(part.size) - part.offsets.Begin(),
                        part.offsets.Width(part.size));
    };
    const Part& narrow = width(a) <= width(b) ? a : b;
    const Part& wide = &narrow == &a ? b : a;
    if (a.field == b.field) return &narrow;
    const bool is_range = wide.size == 0 ||
                          wide.size > std::max<size_t>(narrow.size, sizeof(void*)) ||
                          narrow.is_container;
    // In an array of records, a field meets a scalar that is spaced differently mostly through
    // imprecision, and so does a field whose spacing is lost.
    const bool askew = wide.offsets.period != 0 && narrow.offsets.period != 0 &&
                       (wide.offsets != narrow.offsets || narrow.offsets.period <= kWord);
    if (!is_range && (wide.field != 0 || askew || !MayBeTheField(wide, narrow))) return nullptr;
    return wide.offsets == narrow.offsets || AccessCount(wide) <= kMaxRangeAccesses ? &narrow
                                                                                    : nullptr;
  }

  bool JudgePair(const Part& a, const Part& b, const Side& side_a, const Side& side_b) {
    const Part* subject = Subject(a, b);
    return JudgeSides(side_a, side_b,
                      DoubtsAbout(a, b) | (subject == nullptr ? kDifferentTypes : 0), [&] {
                        return subject != nullptr ? locations_.OfPart(object_, *subject)
                                                  : locations_.OfWhole(object_);
                      });
  }

  // Adds the classes of `mine` that may race with any of `theirs`.
  void Collect(const Side& mine, const Side& theirs, uint16_t doubts, Conflict& found) {
    const bool weigh_all = mine.behaviours.size() * theirs.behaviours.size() <= kMaxWeighedPairs;
    for (size_t i = 0; i < mine.behaviours.size(); ++i) {
      const Behaviour& a = accesses_.behaviours[mine.behaviours[i]];
      Outcome closest = Outcome::kNoConflict;
      for (const BehaviourId other : theirs.behaviours) {
        const Behaviour& b = accesses_.behaviours[other];
        const Outcome outcome = Judge(a, b, safely_published_);
        closest = std::max(closest, outcome);
        if (outcome != Outcome::kMayRace) continue;
        const Likelihood likelihood = Weigh(a, b, doubts);
        if (likelihood.score > found.likelihood.score) found.likelihood = likelihood;
        if (!weigh_all) break;
      }
      for (const ClassId id : mine.classes[i]) {
        result_.outcomes[id] = std::max(result_.outcomes[id], closest);
        if (closest == Outcome::kMayRace) found.classes.push_back(id);
      }
    }
  }

  bool JudgeSides(const Side& a, const Side& b, uint16_t doubts,
                  absl::FunctionRef<Location()> locate) {
    Conflict found;
    Collect(a, b, doubts, found);
    if (&a != &b) Collect(b, a, doubts, found);
    if (found.classes.empty()) return false;
    Conflict& conflict = result_.by_location[locate()];
    conflict.classes.insert(conflict.classes.end(), found.classes.begin(), found.classes.end());
    if ((found.likelihood.doubts & ~(kManyObjects | kManyElements | kUnknownPointer |
                                     kOnlyInCallbacks | kBeforeCallbacks)) == 0) {
      conflict.ordinary_classes.insert(conflict.ordinary_classes.end(), found.classes.begin(),
                                       found.classes.end());
    }
    if (found.likelihood.score > conflict.likelihood.score) {
      conflict.likelihood = found.likelihood;
      conflict.object = object_;
    }
    return true;
  }

  const CallGraph& graph_;
  const Memory& memory_;
  const Sharing& sharing_;
  const Accesses& accesses_;
  const Locations& locations_;
  Conflicts result_;
  std::vector<bool> badly_published_;
  // What is being judged.
  ObjectId object_ = kUnknownObject;
  bool safely_published_ = false;
};

}  // namespace

Conflicts FindConflicts(const CallGraph& graph, const Sharing& sharing, const Accesses& accesses,
                        const Locations& locations) {
  return Finder(graph, sharing, accesses, locations).Find();
}

}  // namespace racehive::analysis
