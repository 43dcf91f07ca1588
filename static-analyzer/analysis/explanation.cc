#include "static-analyzer/analysis/explanation.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace racehive::analysis {
namespace {

std::string Verb(AccessKind kind) {
  switch (kind) {
    case READ:
      return "read";
    case ATOMIC_READ:
      return "atomic read";
    case ATOMIC_WRITE:
      return "atomic update";
    case FREE:
      return "destruction";
    default:
      return "write";
  }
}

std::string Excuse(Outcome outcome, const Behaviour& behaviour, const Names& names) {
  switch (outcome) {
    case Outcome::kNotConcurrent:
      return "no access that conflicts with it can run at the same time";
    case Outcome::kOwnElement:
      return "each thread uses the element that its own ticket from a counter selects";
    case Outcome::kUnpublished:
      return "the only conflicts are with initialisation that precedes the object's publication";
    case Outcome::kInitialisedOnce:
      return "it is ordered by once-initialisation";
    case Outcome::kLocked: {
      std::set<std::string> locks;
      for (const Guard& guard : behaviour.guards) {
        if (guard.kind != Guard::kUncertain && !guard.once)
          locks.insert(guard.label != 0 ? names[guard.label] : "its lock");
      }
      return "every access that conflicts with it also holds " + absl::StrJoin(locks, " or ");
    }
    default:
      return behaviour.atomic() ? "no plain access conflicts with it while threads run"
                                : "nothing writes it while threads run";
  }
}

// For an access that took no part in the search for conflicts.
std::string EarlyExcuse(Position access, const CallGraph& graph, const Sharing& sharing) {
  if (!graph.points_to().reachable[access.body->symbol]) return "nothing calls this code";
  const Memory& memory = graph.points_to().memory;
  const auto cells = graph.points_to().TargetsOf(access);
  if (absl::c_all_of(cells, [&](CellId cell) { return memory.ObjectOf(cell).constant; }))
    return "the memory is constant";
  const bool is_shared = absl::c_any_of(cells, [&](CellId cell) {
    return !memory.ObjectOf(cell).constant && sharing.IsShared(memory.cell(cell).object);
  });
  return is_shared ? "it runs only while no other thread exists"
                   : "no other thread can reach the memory";
}

}  // namespace

std::vector<std::string> ExplainLine(const SourceLine& line, const CallGraph& graph,
                                     const Sharing& sharing, const Accesses& accesses,
                                     const Conflicts& conflicts, const Locations& locations,
                                     const Names& names, const CandidateList& list) {
  const auto is_here = [&](Position access) {
    const summary::SourcePlace& place = access.body->PlaceOf(*access.statement);
    return place.line() == line.line && access.body->Text(place.file()) == line.file;
  };
  std::vector<std::string> sentences;
  const auto say = [&](std::string sentence) {
    if (!absl::c_linear_search(sentences, sentence)) sentences.push_back(std::move(sentence));
  };
  absl::flat_hash_map<uint64_t, AccessKind> probed;
  for (const Site& site : list.sites()) {
    const auto matches = [&](const Place& place) {
      return place.line() == line.line && place.file() == line.file;
    };
    if (absl::c_any_of(site.places(), matches)) probed[site.id()] = site.kind();
  }
  for (int rank = 0; rank < list.candidates_size(); ++rank) {
    const Candidate& candidate = list.candidates(rank);
    for (const uint64_t site : candidate.sites()) {
      if (!probed.contains(site)) continue;
      say(absl::StrCat("the ", Verb(probed[site]), " of ", candidate.location(),
                       " is in candidate ", rank + 1, " of ", list.candidates_size(), ": ",
                       candidate.sharing(), "; ", absl::StrJoin(candidate.reasons(), "; ")));
    }
  }
  absl::flat_hash_set<uint64_t> judged;
  for (ObjectId object = 0; object < accesses.parts.size(); ++object) {
    for (const Part& part : accesses.parts[object]) {
      for (const ClassId id : part.classes) {
        const Behaviour& behaviour = accesses.BehaviourOf(id);
        for (const Position& access : accesses.classes[id].accesses) {
          if (!is_here(access) || probed.contains(access.statement->id()) ||
              behaviour.to_known_object)
            continue;
          judged.insert(access.statement->id());
          say(absl::StrCat("the ", Verb(behaviour.kind), " of ",
                           locations.OfPart(object, part).name,
                           " is no candidate: ", Excuse(conflicts.outcomes[id], behaviour, names)));
        }
      }
    }
  }
  // An inlined function's own copy is often unreachable, and then its other copies speak for it.
  for (const bool reachable : {true, false}) {
    const absl::flat_hash_set<uint64_t> done = judged;
    for (SymbolId function = 0; function < graph.program().symbols().size(); ++function) {
      if (graph.points_to().reachable[function] != reachable) continue;
      graph.ForEachEvent(function, [&](Position access) {
        const summary::Statement& event = *access.statement;
        if (event.op() != summary::ACCESS || !is_here(access) || probed.contains(event.id()) ||
            done.contains(event.id()))
          return;
        judged.insert(event.id());
        const std::string& label = access.body->Text(event.label());
        say(absl::StrCat(label.empty() ? "a " : "the ", Verb(event.kind()),
                         label.empty() ? "" : " of ", label,
                         " is no candidate: ", EarlyExcuse(access, graph, sharing)));
      });
    }
  }
  if (sentences.empty())
    say("no candidate: the line touches only constants and private local variables, or has no code "
        "that is used");
  return sentences;
}

}  // namespace racehive::analysis
