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

void NoteReach(const Evidence& report, AgentState& state) {
  Reach reach;
  reach.set_build_id(report.build_id());
  std::set<uint64_t> listed;
  const auto add = [&](uint64_t candidate) {
    if (listed.size() < MAX_REACHED_PER_BUILD && listed.insert(candidate).second) {
      reach.add_candidates(candidate);
    }
  };
  // Where two threads met there is most to learn.
  for (const bool met : {true, false}) {
    for (const Observation& seen : report.observations()) {
      if (met ? !seen.pairs().empty() : !seen.sites().empty()) add(seen.candidate());
    }
  }
  if (listed.empty()) return;
  google::protobuf::RepeatedPtrField<Reach> reaches;
  Reach& latest = *reaches.Add();
  for (Reach& earlier : *state.mutable_reaches()) {
    if (earlier.build_id() == report.build_id()) {
      std::ranges::for_each(earlier.candidates(), add);
    } else if (reaches.size() < MAX_BUILDS_PER_FETCH) {
      reaches.Add(std::move(earlier));
    }
  }
  latest = std::move(reach);
  *state.mutable_reaches() = std::move(reaches);
}

void AddReach(const AgentState& state, FetchTasksRequest& request) {
  for (const Reach& reach : state.reaches()) {
    if (std::ranges::contains(request.builds(), reach.build_id())) *request.add_reaches() = reach;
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
