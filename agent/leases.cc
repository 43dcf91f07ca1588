#include "agent/leases.h"

#include <algorithm>
#include <set>
#include <utility>

namespace racehive {
namespace {

constexpr uint32_t kMaxLeaseSeconds = 3600;

}  // namespace

void RenewLeases(const FetchTasksRequest& request, const FetchTasksResponse& response,
                 absl::Time asked, AgentState& state) {
  const std::set<uint64_t> replaced(request.builds().begin(), request.builds().end());
  std::set<uint64_t> unanswered = replaced;
  google::protobuf::RepeatedPtrField<Lease> leases;
  for (const Assignment& assignment : response.assignments()) {
    if (unanswered.erase(assignment.build_id()) == 0) continue;
    Lease& lease = *leases.Add();
    *lease.mutable_assignment() = assignment;
    lease.set_steering(request.steering());
    lease.set_granted(absl::ToUnixSeconds(asked));
    lease.set_expires(lease.granted() + std::min(response.lease_seconds(), kMaxLeaseSeconds));
  }
  for (Lease& lease : *state.mutable_leases()) {
    if (leases.size() < MAX_BUILDS_PER_FETCH && !replaced.contains(lease.assignment().build_id())) {
      leases.Add(std::move(lease));
    }
  }
  *state.mutable_leases() = std::move(leases);
}

void EndLeaseAfterHarm(const Evidence& report, AgentState& state) {
  if (!report.steered() || (report.exit() != EXIT_CRASH && report.exit() != EXIT_HANG)) return;
  for (Lease& lease : *state.mutable_leases()) {
    if (lease.assignment().build_id() == report.build_id()) lease.clear_expires();
  }
}

bool IsInForce(const Lease& lease, Steering steering, absl::Time now) {
  const int64_t seconds = absl::ToUnixSeconds(now);
  return lease.steering() == steering && lease.granted() <= seconds && seconds < lease.expires();
}

Assignment AssignmentOf(const Lease& lease, Steering steering, absl::Time now) {
  Assignment assignment = lease.assignment();
  if (!IsInForce(lease, steering, now)) {
    for (Task& task : *assignment.mutable_tasks()) task.clear_pauses();
  }
  return assignment;
}

}  // namespace racehive
