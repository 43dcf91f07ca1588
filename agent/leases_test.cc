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
