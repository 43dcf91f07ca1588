#include "cli/local/all_sites.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/fingerprint.h"
#include "base/source_lines.h"
#include "hive/core/report_stacks.h"
#include "hive/core/report_words.h"
#include "proto/pair_observation.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

uint64_t PairId(uint64_t a, uint64_t b) { return Combine(std::min(a, b), std::max(a, b)); }

Candidate PairCandidate(uint64_t a, uint64_t b) {
  Candidate candidate;
  candidate.set_id(PairId(a, b));
  candidate.add_sites(a);
  if (b != a) candidate.add_sites(b);
  return candidate;
}

}  // namespace

CandidateList AddPairsAsCandidates(CandidateList list, Evidence& evidence) {
  absl::flat_hash_set<uint64_t> candidates;
  absl::btree_set<uint64_t> sites;
  for (const Candidate& candidate : list.candidates()) candidates.insert(candidate.id());
  for (const Site& site : list.sites()) sites.insert(site.id());
  absl::btree_map<uint64_t, Observation> split;
  const auto observation_of = [&](uint64_t a, uint64_t b) -> Observation& {
    if (candidates.insert(PairId(a, b)).second) *list.add_candidates() = PairCandidate(a, b);
    sites.insert({a, b});
    return split[PairId(a, b)];
  };
  for (const Observation& seen : evidence.observations()) {
    for (const PairObservation& pair : seen.pairs()) {
      if (OnlyGuarded(pair)) continue;
      *observation_of(pair.first(), pair.second()).add_pairs() = pair;
    }
    for (const RaceRecord& race : seen.races()) {
      *observation_of(race.first().site(), race.second().site()).add_races() = race;
    }
    for (const Pause& pause : seen.pauses()) *split[seen.candidate()].add_pauses() = pause;
  }
  evidence.clear_observations();
  for (auto& [id, seen] : split) {
    seen.set_candidate(id);
    *evidence.add_observations() = std::move(seen);
  }
  list.clear_sites();
  for (const uint64_t id : sites) list.add_sites()->set_id(id);
  return list;
}

CandidateList DescribeRacingPairs(const BuildTally& tally,
                                  const std::vector<SymbolTable>& symbols) {
  CandidateList list;
  list.set_build_id(kAllSitesBuild);
  list.set_root(std::filesystem::current_path());
  const CandidateList no_files = list;
  const Symbolizer symbolizer(no_files, symbols);
  SourceLines lines;
  absl::btree_map<uint64_t, Site> sites;
  absl::btree_set<std::string> files;
  const auto describe = [&](const AccessRecord& access) {
    Site& site = sites[access.site()];
    site.set_id(access.site());
    site.set_kind(access.kind());
    const Places stack = symbolizer.Resolve(access.stack());
    for (const Place& place : stack) {
      if (!words::IsLibrary(place.file())) files.insert(place.file());
    }
    const auto own = std::ranges::find_if_not(stack, words::IsLibrary, &Place::file);
    if (own == stack.end() || std::ranges::any_of(site.places(), [&](const Place& known) {
          return known.file() == own->file() && known.line() == own->line();
        })) {
      return;
    }
    (*site.add_places() = *own).set_text(lines.At(own->file(), own->line()));
    site.set_text(site.places(0).text());
  };
  for (const auto& [id, seen] : tally.candidates()) {
    for (const RaceTally& race : seen.races()) {
      for (const RaceRecord& example : race.examples()) {
        describe(example.first());
        describe(example.second());
      }
      Candidate& candidate = *list.add_candidates() = PairCandidate(race.low(), race.high());
      const Site& site = sites[race.low()];
      candidate.set_location(
          site.places().empty()
              ? "memory"
              : absl::StrCat("memory used at ", site.places(0).file(), ":", site.places(0).line()));
    }
  }
  std::ranges::sort(*list.mutable_candidates(), {}, [](const Candidate& candidate) {
    return std::pair(std::string_view(candidate.location()), candidate.id());
  });
  for (auto& [id, site] : sites) *list.add_sites() = std::move(site);
  for (const std::string& path : files) list.add_files()->set_path(path);
  return list;
}

}  // namespace racehive
