#include "proto/synthetic.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "base/fingerprint.h"

namespace racehive {
namespace {

uint64_t SiteOf(uint64_t candidate, int side) { return 2 * candidate + side; }

void Describe(uint64_t site, AccessRecord& access) {
  access.set_site(site);
  access.set_kind(WRITE);
  access.set_size(4);
  access.set_thread(1 + site % 2);
  for (uint32_t depth = 0; depth < 6; ++depth) {
    Frame& frame = *access.add_stack();
    frame.set_module(1);
    frame.set_offset(Combine(site, depth) % 0x100000);
  }
}

Finding RandomFinding(uint64_t candidate, std::mt19937_64& random) {
  if (candidate % 50 == 1) return random() % 4 == 0 ? Finding::kRace : Finding::kOrdered;
  if (candidate % 50 == 2) return Finding::kSuspected;
  return static_cast<Finding>(candidate % 3);
}

}  // namespace

Publication SyntheticPublication(uint64_t build_id, int candidates) {
  Publication publication;
  publication.mutable_release()->set_program("synthetic");
  CandidateList& list = *publication.mutable_candidates();
  list.set_build_id(build_id);
  for (int id = 1; id <= candidates; ++id) {
    Candidate& candidate = *list.add_candidates();
    candidate.set_id(id);
    candidate.set_location(absl::StrCat("variable", id));
    candidate.set_score(1.0F / static_cast<float>(id));
    for (const int side : {0, 1}) {
      Site& site = *list.add_sites();
      site.set_id(SiteOf(id, side));
      site.set_kind(WRITE);
      Place& place = *site.add_places();
      place.set_file("synthetic.c");
      place.set_line(site.id());
      place.set_function(absl::StrCat("function", site.id()));
      candidate.add_sites(site.id());
    }
  }
  return publication;
}

Evidence SyntheticExecution(uint64_t build_id) {
  static std::atomic<uint64_t> made = 0;
  Evidence evidence;
  evidence.set_id(absl::StrCat(absl::Hex(++made, absl::kZeroPad16)));
  evidence.set_build_id(build_id);
  evidence.set_executions(1);
  evidence.set_exit(EXIT_CLEAN);
  return evidence;
}

void AddFinding(uint64_t candidate, Finding finding, Evidence& evidence) {
  Observation& seen = *evidence.add_observations();
  seen.set_candidate(candidate);
  seen.add_sites()->set_site(SiteOf(candidate, 0));
  if (finding == Finding::kOneSide) return;
  seen.add_sites()->set_site(SiteOf(candidate, 1));
  if (finding == Finding::kNeverShared) return;
  PairObservation& pair = *seen.add_pairs();
  pair.set_first(SiteOf(candidate, 0));
  pair.set_second(SiteOf(candidate, 1));
  pair.set_gap_micros(100);
  pair.set_ordered(finding == Finding::kOrdered);
  pair.set_suspected(finding == Finding::kSuspected);
  if (finding != Finding::kRace) return;
  pair.set_raced(1);
  RaceRecord& race = *seen.add_races();
  race.set_proof(COLLISION);
  Describe(pair.first(), *race.mutable_first());
  Describe(pair.second(), *race.mutable_second());
}

Evidence RandomEvidence(uint64_t build_id, int candidates, int observations,
                        std::mt19937_64& random) {
  Evidence evidence = SyntheticExecution(build_id);
  evidence.set_cpu_micros(random() % 2'000'000);
  evidence.set_overhead_micros(evidence.cpu_micros() / 200);
  if (random() % 100 == 0) evidence.set_exit(EXIT_FAILED);
  // One from each stretch of the list, so that none comes twice.
  const uint64_t stretch = candidates / observations;
  for (int i = 0; i < observations; ++i) {
    const uint64_t candidate = 1 + i * stretch + random() % stretch;
    AddFinding(candidate, RandomFinding(candidate, random), evidence);
  }
  return evidence;
}

}  // namespace racehive
