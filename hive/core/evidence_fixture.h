// A build of one candidate with a write and a read, and evidence about it, for tests.
#pragma once

#include <cstdint>

#include "hive/core/build_index.h"
#include "hive/core/tally.h"
#include "proto/evidence.pb.h"

namespace racehive::fixture {

inline constexpr uint64_t kCandidate = 1;
inline constexpr uint64_t kWrite = 10;
inline constexpr uint64_t kRead = 11;

// Further candidates are numbered from 2, and the sites of each from ten times its number.
inline CandidateList MakeList(uint64_t candidates = 1) {
  CandidateList list;
  for (uint64_t id = 1; id <= candidates; ++id) {
    Candidate& candidate = *list.add_candidates();
    candidate.set_id(id);
    for (const AccessKind kind : {WRITE, READ}) {
      Site& site = *list.add_sites();
      site.set_id(10 * id + (kind == READ ? 1 : 0));
      site.set_kind(kind);
      candidate.add_sites(site.id());
    }
  }
  return list;
}

// One clean execution that reached both sites.
inline Evidence Reached() {
  Evidence evidence;
  evidence.set_executions(1);
  evidence.set_exit(EXIT_CLEAN);
  Observation& seen = *evidence.add_observations();
  seen.set_candidate(kCandidate);
  seen.add_sites()->set_site(kWrite);
  seen.add_sites()->set_site(kRead);
  return evidence;
}

inline PairObservation& AddPair(Evidence& evidence) {
  PairObservation& pair = *evidence.mutable_observations(0)->add_pairs();
  pair.set_first(kWrite);
  pair.set_second(kRead);
  return pair;
}

inline void AddTimeout(Evidence& evidence) {
  evidence.set_steered(true);
  Observation& seen = *evidence.mutable_observations(0);
  seen.mutable_sites(0)->set_timeouts(1);
  Pause& pause = *seen.add_pauses();
  pause.set_site(kWrite);
  pause.set_partner(kRead);
}

inline RaceRecord& AddRace(Evidence& evidence) {
  RaceRecord& race = *evidence.mutable_observations(0)->add_races();
  race.set_proof(COLLISION);
  race.mutable_first()->set_site(kWrite);
  race.mutable_second()->set_site(kRead);
  return race;
}

// The write was paused, and the read went first.
inline Evidence Forced(ExitKind exit) {
  Evidence evidence = Reached();
  AddRace(evidence);
  evidence.set_steered(true);
  evidence.set_exit(exit);
  ForcedOrder& forced = *evidence.add_forced();
  forced.set_paused(kWrite);
  forced.set_winner(kRead);
  forced.set_loser(kWrite);
  return evidence;
}

struct Hive {
  explicit Hive(uint64_t candidates = 1) : build(MakeList(candidates)) {}

  void Add(const Evidence& evidence, int times = 1, int testers = 1) {
    for (int i = 0; i < times; ++i) {
      AddEvidence(build, evidence, {.tester = static_cast<uint64_t>(i % testers)}, tally);
    }
  }

  BuildIndex build;
  BuildTally tally;
};

}  // namespace racehive::fixture
