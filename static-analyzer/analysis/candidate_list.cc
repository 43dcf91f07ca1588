#include "static-analyzer/analysis/candidate_list.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "base/fingerprint.h"
#include "base/utf8.h"
#include "static-analyzer/analysis/sorted_set.h"

namespace racehive::analysis {
namespace {

using Labels = absl::InlinedVector<NameId, 2>;

constexpr float kSpinFlagScore = 0.95F;
// What a location gains if nearly all its sites hold one lock.
constexpr float kConsistencyBonus = 0.1F;
// How fast a score approaches 1 as the number of sites doubles.
constexpr float kGainPerDoubling = 0.5F;

Labels LocksOf(const Behaviour& behaviour) {
  Labels labels;
  for (const Guard& guard : behaviour.guards) {
    if (!guard.once && !absl::c_linear_search(labels, guard.label)) labels.push_back(guard.label);
  }
  return labels;
}

// Keeps in `locks` what is held here too.
void Narrow(std::optional<Labels>& locks, const Labels& here) {
  if (!locks) locks = here;
  locks->erase(std::remove_if(locks->begin(), locks->end(),
                              [&](NameId lock) { return !absl::c_linear_search(here, lock); }),
               locks->end());
}

std::vector<ClassId> WithoutRepeats(std::vector<ClassId> classes) {
  SortWithoutRepeats(classes);
  return classes;
}

class Lister {
 public:
  Lister(const Accesses& accesses, const Sharing& sharing, const Names& names,
         const Locations& locations, UserPlaces& places)
      : accesses_(accesses),
        sharing_(sharing),
        names_(names),
        locations_(locations),
        places_(places),
        listed_(accesses.classes.size()) {}

  Candidate Describe(const Location& location, const Conflict& conflict) {
    absl::flat_hash_map<uint64_t, std::optional<Labels>> locks_by_site;
    for (const ClassId id : WithoutRepeats(conflict.classes)) {
      const Labels locks = LocksOf(accesses_.BehaviourOf(id));
      for (const Position& access : accesses_.classes[id].accesses) {
        Narrow(locks_by_site[access.statement->id()], locks);
        if (listed_[id]) continue;
        SiteFacts& site = sites_[access.statement->id()];
        Narrow(site.locks, locks);
        if (seen_.insert(access.statement).second) site.copies.push_back(access);
      }
      listed_[id] = true;
    }
    Candidate candidate;
    candidate.set_id(Combine(Fingerprint(location.name), Fingerprint(location.scope)));
    candidate.set_location(ValidUtf8(location.name));
    candidate.set_mixed(location.mixed);
    candidate.set_sharing(ValidUtf8(sharing_.Describe(conflict.object)));
    absl::btree_map<std::string_view, size_t> sites_by_lock;
    for (const auto& [site, locks] : locks_by_site) {
      candidate.add_sites(site);
      if (location.mixed) sites_[site].in_mixed_candidate = true;
      for (const NameId lock : *locks) ++sites_by_lock[names_[lock]];
    }
    std::ranges::sort(*candidate.mutable_sites());
    candidate.set_spin_flag(MarkSpins(conflict));
    Rank(conflict.likelihood, sites_by_lock, candidate);
    return candidate;
  }

  Candidate DescribeConfined(const std::string& name, const std::vector<Position>& sites) {
    absl::btree_set<uint64_t> ids;
    for (const Position& access : sites) {
      ids.insert(access.statement->id());
      SiteFacts& site = sites_[access.statement->id()];
      if (!site.locks) site.locks.emplace();
      if (seen_.insert(access.statement).second) site.copies.push_back(access);
    }
    Candidate candidate;
    candidate.set_id(Combine(Fingerprint(name), Fingerprint("confined")));
    candidate.set_location(ValidUtf8(name));
    candidate.set_confined(true);
    candidate.add_reasons("the program confines it to one thread");
    candidate.mutable_sites()->Add(ids.begin(), ids.end());
    return candidate;
  }

  void AddSites(CandidateList& list) {
    uint64_t probes = 0;
    for (const auto& [id, facts] : sites_) {
      const Position first = facts.copies.front();
      Site& site = *list.add_sites();
      site.set_id(id);
      site.set_kind(first.statement->kind());
      site.set_call(ValidUtf8(first.body->Text(first.statement->call())));
      site.set_spins(facts.spins);
      site.set_unsanitized(Has(*first.statement, summary::UNSANITIZED));
      if (facts.in_mixed_candidate) site.set_location(CommonName(facts.copies));
      for (const NameId lock : *facts.locks)
        site.add_locks(lock != 0 ? ValidUtf8(names_[lock]) : "a lock");
      std::ranges::sort(*site.mutable_locks());
      AddPlaces(facts.copies, site);
      probes += Has(*first.statement, summary::ON_STACK) ? 0 : 1;
    }
    std::sort(list.mutable_sites()->pointer_begin(), list.mutable_sites()->pointer_end(),
              [](const Site* a, const Site* b) { return a->id() < b->id(); });
    list.mutable_summary()->set_probed_accesses(probes);
  }

 private:
  struct SiteFacts {
    // One for each function that it was inlined into.
    std::vector<Position> copies;
    std::optional<Labels> locks;
    bool spins = false;
    bool in_mixed_candidate = false;
  };

  std::string CommonName(const std::vector<Position>& copies) const {
    const std::string name = locations_.OfAccess(copies.front());
    const auto agrees = [&](Position copy) { return locations_.OfAccess(copy) == name; };
    return std::all_of(copies.begin() + 1, copies.end(), agrees) ? ValidUtf8(name) : "";
  }

  bool MarkSpins(const Conflict& conflict) {
    bool found = false;
    for (const ClassId id : WithoutRepeats(conflict.ordinary_classes)) {
      for (const Position& access : accesses_.classes[id].accesses) {
        if (Has(*access.statement, summary::SPINS))
          found = sites_[access.statement->id()].spins = true;
      }
    }
    return found;
  }

  static void Rank(Likelihood likelihood,
                   const absl::btree_map<std::string_view, size_t>& sites_by_lock,
                   Candidate& candidate) {
    const auto usual = absl::c_max_element(
        sites_by_lock, [](const auto& a, const auto& b) { return a.second < b.second; });
    const size_t sites = candidate.sites_size();
    const size_t locked = usual != sites_by_lock.end() ? usual->second : 0;
    if (candidate.spin_flag()) candidate.add_reasons("a loop spins on it, and it is not atomic");
    if (locked == 0) {
      candidate.add_reasons(sites == 1 ? "no lock at its one site"
                                       : absl::StrCat("no lock at any of ", sites, " sites"));
    } else {
      candidate.add_reasons(
          ValidUtf8(absl::StrCat("locked at ", locked, " of ", sites, " sites",
                                 usual->first.empty() ? "" : ", by ", usual->first)));
    }
    for (std::string& doubt : DescribeDoubts(likelihood.doubts))
      candidate.add_reasons(std::move(doubt));
    const float consistency =
        locked < sites ? static_cast<float>(locked) / static_cast<float>(sites) : 0;
    float score = likelihood.score * (1 + kConsistencyBonus * consistency);
    // Every site is a further chance, except where the sites only may be the same memory.
    if (sites > 2 && (likelihood.doubts & kDifferentTypes) == 0) {
      score =
          std::pow(score, 1 / (1 + kGainPerDoubling * std::log2(static_cast<float>(sites) / 2)));
    }
    candidate.set_score(candidate.spin_flag() ? std::max(score, kSpinFlagScore) : score);
  }

  void AddPlaces(const std::vector<Position>& copies, Site& site) {
    // The user's lines come first.
    std::map<std::tuple<bool, std::string_view, uint32_t>, Position> lines;
    for (const Position& copy : copies) {
      for (const Position& position : places_.Of(copy)) {
        const summary::SourcePlace& place = position.body->PlaceOf(*position.statement);
        lines.try_emplace({place.in_library(), position.body->Text(place.file()), place.line()},
                          position);
      }
    }
    const bool only_library = std::get<0>(lines.begin()->first);
    for (const auto& [line, position] : lines) {
      if (std::get<0>(line) == only_library) *site.add_places() = places_.Describe(position);
    }
    site.set_text(site.places(0).text());
  }

  const Accesses& accesses_;
  const Sharing& sharing_;
  const Names& names_;
  const Locations& locations_;
  UserPlaces& places_;
  std::vector<bool> listed_;
  absl::flat_hash_set<const summary::Statement*> seen_;
  absl::flat_hash_map<uint64_t, SiteFacts> sites_;
};

}  // namespace

void ListCandidates(const Conflicts& conflicts, const Confinements& confinements,
                    const Accesses& accesses, const Sharing& sharing, const Names& names,
                    const Locations& locations, UserPlaces& places, CandidateList& list) {
  Lister lister(accesses, sharing, names, locations, places);
  for (const auto& [location, conflict] : conflicts.by_location)
    *list.add_candidates() = lister.Describe(location, conflict);
  std::stable_sort(list.mutable_candidates()->pointer_begin(),
                   list.mutable_candidates()->pointer_end(),
                   [](const Candidate* a, const Candidate* b) { return a->score() > b->score(); });
  for (const auto& [name, sites] : confinements.sites)
    *list.add_candidates() = lister.DescribeConfined(name, sites);
  lister.AddSites(list);
}

}  // namespace racehive::analysis
