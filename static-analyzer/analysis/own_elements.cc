#include "static-analyzer/analysis/own_elements.h"

#include "absl/algorithm/container.h"
#include "absl/container/btree_set.h"
#include "static-analyzer/analysis/race_rule.h"

namespace racehive::analysis {
namespace {

// Whether threads only increment it, and never at the same time.
bool OnlyGrows(const Counter& counter, const Accesses& accesses) {
  absl::btree_set<BehaviourId> increments;
  for (const Part& part : accesses.parts[counter.object]) {
    if (!counter.MayBeAt(part.offsets, part.size)) continue;
    for (const ClassId id : part.classes) {
      if (!accesses.BehaviourOf(id).writes()) continue;
      const auto sets = [&](Position at) { return counter.IsSetBy(*at.statement, part.offsets); };
      if (absl::c_any_of(accesses.classes[id].accesses, sets)) return false;
      increments.insert(accesses.classes[id].behaviour);
    }
  }
  return absl::c_all_of(increments, [&](BehaviourId one) {
    // No counter may vouch for itself.
    Behaviour a = accesses.behaviours[one];
    a.element = {};
    return absl::c_none_of(increments, [&](BehaviourId other) {
      return Judge(a, accesses.behaviours[other], false) == Outcome::kMayRace;
    });
  });
}

}  // namespace

void KeepOnlyOwnElements(const Counters& counters, Accesses& accesses) {
  std::vector<bool> repeats = counters.FindResets();
  for (CounterId id = 1; id < repeats.size(); ++id)
    repeats[id] = repeats[id] || !OnlyGrows(counters.all()[id], accesses);
  for (Behaviour& behaviour : accesses.behaviours) {
    if (repeats[behaviour.element.counter]) behaviour.element = {};
  }
}

}  // namespace racehive::analysis
