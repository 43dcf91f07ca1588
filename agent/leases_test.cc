#include "agent/leases.h"

#include "gtest/gtest.h"

namespace racehive {
namespace {

const absl::Time kStart = absl::FromUnixSeconds(1000);

void Renew(uint64_t build, bool published, AgentState& state) {
  FetchTasksRequest request;
  request.add_builds(build);
  request.set_steering(STEERING_GENTLE);
  FetchTasksResponse response;
  response.set_lease_seconds(60);
  if (published) {
    response.add_assignments()->set_build_id(build);
    response.mutable_assignments(0)->add_tasks()->add_pauses();
  }
  RenewLeases(request, response, kStart, state);
}

bool Steers(const AgentState& state, absl::Time now, Steering steering = STEERING_GENTLE) {
  return AssignmentOf(state.leases(0), steering, now).tasks(0).pauses_size() > 0;
}

TEST(LeasesTest, SteeringEndsWithTheLeaseAndWatchingGoesOn) {
  AgentState state;
  Renew(1, true, state);
  EXPECT_TRUE(Steers(state, kStart + absl::Seconds(59)));
  EXPECT_FALSE(Steers(state, kStart + absl::Seconds(60)));
  EXPECT_FALSE(Steers(state, kStart - absl::Hours(1)));
  EXPECT_FALSE(Steers(state, kStart, STEERING_OFF));
}

TEST(LeasesTest, AFetchNamesTheCandidatesReachedLatest) {
  AgentState state;
  const auto note = [&](uint64_t build, uint64_t first, uint64_t last) {
    Evidence report;
    report.set_build_id(build);
    report.add_observations()->set_candidate(999'999);
    for (uint64_t candidate = first; candidate <= last; ++candidate) {
      Observation& seen = *report.add_observations();
      seen.set_candidate(candidate);
      seen.add_sites();
    }
    NoteReach(report, state);
  };
  note(1, 1, 2000);
  note(2, 7, 7);
  note(1, 3000, 3000);
  FetchTasksRequest request;
  request.add_builds(1);
  AddReach(state, request);
  ASSERT_EQ(request.reaches_size(), 1);
  const auto& reached = request.reaches(0).candidates();
  ASSERT_EQ(reached.size(), MAX_REACHED_PER_BUILD);
  EXPECT_EQ(reached[0], 3000U);
  EXPECT_EQ(reached[1], 1U);
}

TEST(LeasesTest, ACrashAfterSteeringEndsTheLease) {
  AgentState state;
  Renew(1, true, state);
  Evidence crash;
  crash.set_build_id(1);
  crash.set_exit(EXIT_CRASH);
  EndLeaseAfterHarm(crash, state);
  EXPECT_TRUE(Steers(state, kStart));
  crash.set_steered(true);
  EndLeaseAfterHarm(crash, state);
  EXPECT_FALSE(Steers(state, kStart));
}

TEST(LeasesTest, KeepsTheLatestBuildsAndForgetsOneThatIsDeleted) {
  AgentState state;
  for (uint64_t build = 1; build <= 40; ++build) Renew(build, true, state);
  Renew(39, true, state);
  ASSERT_EQ(state.leases_size(), MAX_BUILDS_PER_FETCH);
  EXPECT_EQ(state.leases(0).assignment().build_id(), 39);
  Renew(39, false, state);
  EXPECT_EQ(state.leases_size(), MAX_BUILDS_PER_FETCH - 1);
  EXPECT_EQ(state.leases(0).assignment().build_id(), 40);
}

}  // namespace
}  // namespace racehive
