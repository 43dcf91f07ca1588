// The tasks that an agent keeps, so that a program can start without the hive. Watching may go on
// for ever; steering only while the hive's word is recent.
#pragma once

#include "absl/time/time.h"
#include "proto/agent_state.pb.h"
#include "proto/evidence.pb.h"
#include "proto/hive.pb.h"

namespace racehive {

// Replaces the leases on the builds of `request`, which was sent at `asked`.
void RenewLeases(const FetchTasksRequest& request, const FetchTasksResponse& response,
                 absl::Time asked, AgentState& state);

// Stops the steering of a build that has just crashed or hung under it, in case the hive is away.
void EndLeaseAfterHarm(const Evidence& report, AgentState& state);

// Remembers which candidates the report reached, so that the hive can ask for more on those.
void NoteReach(const Evidence& report, AgentState& state);

// Adds what is remembered of the request's builds.
void AddReach(const AgentState& state, FetchTasksRequest& request);

bool IsInForce(const Lease& lease, Steering steering, absl::Time now);

// The lease's tasks, without their pauses unless it is in force.
Assignment AssignmentOf(const Lease& lease, Steering steering, absl::Time now);

}  // namespace racehive
