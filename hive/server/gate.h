// Decides who is calling, whether they may, and whether they call too often.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hive/server/expiring_cache.h"
#include "hive/server/rate_limiter.h"
#include "hive/store/database.h"
#include "hive/store/projects.h"
#include "hive/store/tokens.h"

namespace racehive {

// For each second, on each replica.
struct Rates {
  // A tester's call counts as one, and so does each report or KiB in it, whichever are more.
  double token = 100'000;
  double installation = 200;
  // A token's calls of any other kind.
  double other_calls = 20;
};

struct Tester {
  int64_t project = 0;
  int64_t token = 0;
  uint64_t id = 0;
  std::shared_ptr<const ProjectPolicy> policy;
};

// What the hive calls an installation of the agent.
uint64_t TesterId(std::string_view installation);

// A change made through another replica reaches testers within two seconds. Thread-safe.
class Gate {
 public:
  Gate(Database& database, const Rates& rates);

  absl::StatusOr<Tester> AdmitTester(std::string_view token, std::string_view installation,
                                     double cost);

  // For any other call. The caller checks the right.
  absl::StatusOr<Principal> Admit(std::string_view token);

  // Makes a revocation or a halt hold at once on this replica.
  void Refresh();

 private:
  absl::StatusOr<std::shared_ptr<const Principal>> Recall(std::string_view token);

  Database& database_;
  // By the token's hash.
  ExpiringCache<std::string, Principal> principals_;
  ExpiringCache<int64_t, ProjectPolicy> policies_;
  RateLimiter tokens_;
  RateLimiter installations_;
  RateLimiter other_calls_;
};

}  // namespace racehive
