#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "agent/runtime/control_file.h"
#include "proto/evidence.pb.h"

namespace racehive {

// What a process's events refer to.
struct EventSource {
  // Module ids, by their index in a frame.
  std::span<const uint64_t> modules;
  double micros_per_tick = 0;
};

// Gathers what processes report about one build into observations of its candidates. It takes only
// sites that a task has named, so that nothing else in the control file can end up in a report.
class TrialLog {
 public:
  // Sites of the previous assignment stay known, since events about them may still come.
  void Assign(const Assignment& assignment);

  void Add(const control::Event& event, const EventSource& source);
  void Add(const control::Race& race, const EventSource& source);

  // The candidates that have both sites.
  absl::InlinedVector<uint64_t, 2> CandidatesOf(uint64_t site, uint64_t other) const;

  // Moves the observations into the report. `pauses_affordable` says that a pause which did not
  // happen was not kept from it by the budget, and so counts as tried.
  void Take(bool pauses_affordable, Evidence& evidence);

 private:
  using SitePair = std::pair<uint64_t, uint64_t>;
  using SiteMap = absl::flat_hash_map<uint64_t, absl::InlinedVector<uint64_t, 2>>;

  struct Seen {
    absl::btree_map<uint64_t, SiteObservation> sites;
    absl::btree_map<SitePair, PairObservation> pairs;
    absl::btree_map<SitePair, std::vector<RaceRecord>> races;
    size_t violations = 0;
  };

  static bool HasPaused(const Seen& seen, uint64_t site);

  SiteMap candidates_of_;
  SiteMap earlier_candidates_of_;
  bool every_site_ = false;
  absl::btree_multimap<uint64_t, Pause> pauses_;
  absl::btree_map<uint64_t, Seen> seen_;
};

}  // namespace racehive
