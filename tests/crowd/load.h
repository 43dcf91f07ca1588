// Simulated agents, which speak the real protocol to a real hive.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/time/time.h"
#include "agent/hive_access.h"

namespace racehive {

struct CrowdShape {
  uint64_t build_id = 0xc0ffee;
  int candidates = 2000;
  int observations = 20;
  int agents = 20'000;
  // Two simulators that share a hive number their agents apart.
  int first_agent = 0;
};

struct SteadyLoad {
  absl::Duration length = absl::Seconds(10);
  int reports_per_upload = 16;
  // Uploads that may be under way at once, and as many fetches.
  int concurrency = 64;
  // Reports a second. Zero: as many as the hive takes, and no fetching of tasks.
  double rate = 0;
  // A new connection for each contact, as agents make them when no proxy stands between.
  bool reconnect = false;
  // Each upload is followed by a fetch of tasks, as in a real agent's contact.
  bool then_fetch = false;
};

using Figures = std::map<std::string, double>;

// The agents take turns to upload and, at a set rate, to fetch tasks as often.
Figures RunSteady(const HiveAccess& hive, const CrowdShape& shape, const SteadyLoad& load);

// All the agents connect at once, each with a full spool, and back off as real ones do. Ends when
// `reports` have been acknowledged.
Figures RunStorm(const HiveAccess& hive, const CrowdShape& shape, int64_t reports);

}  // namespace racehive
