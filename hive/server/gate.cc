#include "hive/server/gate.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/fingerprint.h"
#include "base/status_macros.h"
#include "hive/store/secrets.h"
#include "proto/hive.pb.h"

namespace racehive {
namespace {

constexpr absl::Duration kMemory = absl::Seconds(1);
constexpr size_t kCapacity = 50'000;
constexpr double kBurstSeconds = 10;
// Enough, at the default rate, for a full spool.
constexpr double kInstallationBurstSeconds = 100;

// However low the rate, the largest upload must get through in the end.
RateLimiter TesterLimiter(double rate, double seconds) {
  return {rate, std::max(rate * seconds, 1.0 + (MAX_PAYLOAD_BYTES >> 10))};
}

absl::Status Charge(RateLimiter& limiter, uint64_t key, double cost, std::string_view who) {
  if (limiter.Admit(key, cost)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "this ", who, " is over its rate of ", limiter.per_second(), " a second; try again later"));
}

}  // namespace

uint64_t TesterId(std::string_view installation) {
  // One who knows a tester's number must not be able to send evidence under it.
  uint64_t id = 0;
  std::memcpy(&id, Sha256(installation).data(), sizeof id);
  return id;
}

Gate::Gate(Database& database, const Rates& rates)
    : database_(database),
      principals_(kMemory, kMemory, kCapacity),
      policies_(kMemory, kMemory, kCapacity),
      tokens_(TesterLimiter(rates.token, kBurstSeconds)),
      installations_(TesterLimiter(rates.installation, kInstallationBurstSeconds)),
      other_calls_(rates.other_calls, rates.other_calls * kBurstSeconds) {}

absl::StatusOr<std::shared_ptr<const Principal>> Gate::Recall(std::string_view token) {
  if (token.empty()) return absl::UnauthenticatedError("the call has no token");
  return principals_.Get(Sha256(token),
                         [&](const Principal*) { return Authenticate(database_, token); });
}

absl::StatusOr<Tester> Gate::AdmitTester(std::string_view token, std::string_view installation,
                                         double cost) {
  RH_ASSIGN_OR_RETURN(const auto who, Recall(token));
  Tester tester{.token = who->token.id(), .id = TesterId(installation)};
  RH_ASSIGN_OR_RETURN(tester.project, Authorize(database_, *who, Right::kTest, ""));
  if (installation.size() != INSTALLATION_BYTES) {
    return absl::InvalidArgumentError("an installation's identity has 16 bytes");
  }
  RH_ASSIGN_OR_RETURN(tester.policy, policies_.Get(tester.project, [&](const ProjectPolicy*) {
    return LoadPolicy(database_, tester.project);
  }));
  if (tester.policy->revoked_testers.contains(tester.id)) {
    return absl::PermissionDeniedError("this tester has been revoked");
  }
  // In this order, so that one greedy installation cannot use up a token that many share.
  RH_RETURN_IF_ERROR(Charge(installations_, Combine(tester.project, tester.id), cost, "tester"));
  RH_RETURN_IF_ERROR(Charge(tokens_, tester.token, cost, "token"));
  return tester;
}

absl::StatusOr<Principal> Gate::Admit(std::string_view token) {
  RH_ASSIGN_OR_RETURN(const auto who, Recall(token));
  RH_RETURN_IF_ERROR(Charge(other_calls_, who->token.id(), 1, "token"));
  return FindPrincipal(database_, who->token.id());
}

void Gate::Refresh() {
  principals_.Clear();
  policies_.Clear();
}

}  // namespace racehive
