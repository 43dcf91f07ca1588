#include "hive/core/planner.h"

#include <set>
#include <vector>

#include "gtest/gtest.h"
#include "hive/core/evidence_fixture.h"

namespace racehive::fixture {
namespace {

std::vector<Pause> PausesFor(const Hive& hive, Steering steering, uint64_t turn = 0) {
  const Assignment assignment = Planner(hive.build, hive.tally, kCrowdRules)
                                    .Plan({.steering = steering, .seed = 1, .turn = turn});
  std::vector<Pause> pauses;
  for (const Task& task : assignment.tasks()) {
    pauses.insert(pauses.end(), task.pauses().begin(), task.pauses().end());
  }
  return pauses;
}

Evidence Ordered(uint32_t gap_micros) {
  Evidence evidence = Reached();
  PairObservation& pair = AddPair(evidence);
  pair.set_ordered(1);
  pair.set_gap_micros(gap_micros);
  return evidence;
}

TEST(Planner, PausesTheSiteThatCameFirstForLongerThanTheGap) {
  Hive hive;
  EXPECT_TRUE(PausesFor(hive, STEERING_FULL).empty());
  hive.Add(Ordered(50'000));
  const Pause pause = PausesFor(hive, STEERING_FULL).at(0);
  EXPECT_EQ(pause.site(), kWrite);
  EXPECT_EQ(pause.partner(), kRead);
  EXPECT_GT(pause.first_micros(), 50'000U);
  EXPECT_EQ(PausesFor(hive, STEERING_GENTLE).at(0).max_micros(), 20'000U);
  EXPECT_TRUE(PausesFor(hive, STEERING_OFF).empty());
}

TEST(Planner, LengthensPausesAndTriesBeforeTheLock) {
  Hive hive;
  Evidence evidence = Ordered(10);
  evidence.mutable_observations(0)->mutable_pairs(0)->mutable_first_lock()->set_offset(64);
  hive.Add(evidence);
  const Pause first = PausesFor(hive, STEERING_FULL).at(0);
  EXPECT_FALSE(first.has_before_lock());
  AddTimeout(evidence);
  hive.Add(evidence, 3);
  for (const Pause& later : PausesFor(hive, STEERING_FULL)) {
    if (later.site() != kWrite) continue;
    EXPECT_EQ(later.before_lock().offset(), 64U);
    EXPECT_GT(later.first_micros(), first.first_micros());
    return;
  }
  FAIL() << "the pair is no longer steered";
}

TEST(Planner, RepeatsThePauseOfASuspectUnlessGentle) {
  Hive hive;
  Evidence evidence = Ordered(10);
  hive.Add(evidence);
  EXPECT_EQ(PausesFor(hive, STEERING_FULL).at(0).repeats(), 0U);
  evidence.mutable_observations(0)->mutable_pairs(0)->set_suspected(1);
  hive.Add(evidence);
  EXPECT_GT(PausesFor(hive, STEERING_FULL).at(0).repeats(), 100U);
  EXPECT_EQ(PausesFor(hive, STEERING_GENTLE).at(0).repeats(), 0U);
}

TEST(Planner, KeepsTheBestPausesThatFitTheAllowance) {
  Hive hive;
  Evidence evidence = Ordered(50'000);
  PairObservation& reverse = *evidence.mutable_observations(0)->add_pairs();
  reverse.set_first(kRead);
  reverse.set_second(kWrite);
  reverse.set_untracked(1);
  hive.Add(evidence);
  const Planner planner(hive.build, hive.tally, kCrowdRules);
  const auto pauses = [&](uint64_t micros) {
    return planner.Plan({.steering = STEERING_FULL, .pause_micros = micros}).tasks(0).pauses();
  };
  EXPECT_EQ(pauses(2'000'000).size(), 2);
  ASSERT_EQ(pauses(100'000).size(), 1);
  EXPECT_EQ(pauses(100'000).at(0).site(), kWrite);
}

TEST(Planner, ACrashAfterSteeringStopsGentleTesters) {
  Hive hive;
  Evidence evidence = Ordered(10);
  AddTimeout(evidence);
  evidence.set_exit(EXIT_CRASH);
  hive.Add(evidence);
  EXPECT_TRUE(PausesFor(hive, STEERING_GENTLE).empty());
  EXPECT_FALSE(PausesFor(hive, STEERING_FULL).empty());
}

TEST(Planner, AForcedOrderOutwaitsAPauseThatWasTooShort) {
  Hive hive;
  hive.Add(Forced(EXIT_CRASH));
  Evidence missed = Ordered(10);
  AddTimeout(missed);
  missed.mutable_observations(0)->mutable_sites(0)->set_longest_timeout_micros(90'000);
  hive.Add(missed);
  const Pause pause = PausesFor(hive, STEERING_FULL).at(0);
  EXPECT_EQ(pause.order(), ORDER_ARRIVER_FIRST);
  EXPECT_EQ(pause.first_micros(), 180'000U);
}

TEST(Planner, OnlyFullSteeringForcesOrdersAndItRepeatsACrash) {
  Hive hive;
  hive.Add(Reached());
  hive.Add(Forced(EXIT_CRASH));
  for (uint64_t turn = 0; turn < 4; ++turn) {
    for (const Pause& pause : PausesFor(hive, STEERING_GENTLE, turn)) {
      EXPECT_EQ(pause.order(), ORDER_NATURAL);
    }
    const std::vector<Pause> pauses = PausesFor(hive, STEERING_FULL, turn);
    ASSERT_EQ(pauses.size(), 1U);
    EXPECT_EQ(pauses[0].site(), kWrite);
    EXPECT_EQ(pauses[0].order(), ORDER_ARRIVER_FIRST);
  }
}

TEST(Planner, AsksAgainForAnOrderThatNoTesterCouldForce) {
  Hive hive;
  Evidence unforced = Reached();
  AddRace(unforced);
  for (const uint64_t site : {kWrite, kRead}) {
    for (const Order order : {ORDER_PAUSED_FIRST, ORDER_ARRIVER_FIRST}) {
      Pause& pause = *unforced.mutable_observations(0)->add_pauses();
      pause.set_site(site);
      pause.set_partner(site == kWrite ? kRead : kWrite);
      pause.set_order(order);
    }
  }
  const auto forces = [&hive] {
    const std::vector<Pause> pauses = PausesFor(hive, STEERING_FULL);
    return !pauses.empty() && pauses[0].order() != ORDER_NATURAL;
  };
  hive.Add(unforced, 5);
  EXPECT_FALSE(forces());
  hive.Add(Reached(), 100);
  EXPECT_TRUE(forces());
}

TEST(Planner, AGentleTesterEitherSurveysOrSteers) {
  Hive hive(2000);
  const auto sizes = [&hive] {
    const Planner planner(hive.build, hive.tally, kCrowdRules);
    std::set<int> seen;
    for (uint64_t seed = 0; seed < 40; ++seed)
      seen.insert(planner.Plan({.seed = seed}).tasks_size());
    return seen;
  };
  EXPECT_EQ(sizes(), std::set({1000}));
  hive.Add(Ordered(10));
  EXPECT_EQ(sizes(), std::set({1000})) << "half of the list has had no look yet";
  hive.Add(Reached());
  EXPECT_EQ(sizes(), std::set({16, 1000}));
}

TEST(Planner, CandidatesWithNoTrialComeFirst) {
  Hive hive(2000);
  hive.Add(Reached(), 8);
  const Assignment assignment = Planner(hive.build, hive.tally, kCrowdRules)
                                    .Plan({.steering = STEERING_OFF, .max_tasks = 1999});
  EXPECT_EQ(assignment.tasks_size(), 1999);
  for (const Task& task : assignment.tasks()) {
    EXPECT_NE(task.candidate(), Reached().observations(0).candidate());
  }
}

TEST(Planner, WaitsForTheThreadThatForgetsTheLock) {
  Hive hive;
  Evidence evidence = Ordered(10);
  evidence.mutable_observations(0)->mutable_pairs(0)->set_guarded(1);
  hive.Add(evidence);
  EXPECT_FALSE(PausesFor(hive, STEERING_GENTLE).at(0).only_unlocked());
  evidence.mutable_observations(0)->mutable_pairs(0)->set_first_unlocked(true);
  hive.Add(evidence);
  EXPECT_TRUE(PausesFor(hive, STEERING_GENTLE).at(0).only_unlocked());
}

TEST(Planner, SharesALongListAmongAgents) {
  const Hive hive(2000);
  const Planner planner(hive.build, hive.tally, kCrowdRules);
  std::set<uint64_t> planned;
  for (uint64_t turn = 0; turn < 100; ++turn) {
    const Assignment assignment = planner.Plan({.seed = turn, .max_tasks = 200, .turn = turn});
    EXPECT_EQ(assignment.tasks_size(), 200);
    for (const Task& task : assignment.tasks()) planned.insert(task.candidate());
  }
  EXPECT_EQ(planned.size(), 2000U);
}

TEST(Planner, PrefersAgentsThatReachTheCode) {
  Hive hive(2000);
  hive.Add(Ordered(10));
  const Planner planner(hive.build, hive.tally, kCrowdRules);
  // In how many of 200 plans the candidate is watched, and steered.
  const auto share = [&](uint64_t reached) {
    std::pair<int, int> plans;
    for (uint64_t turn = 0; turn < 200; ++turn) {
      const Assignment assignment =
          planner.Plan({.seed = turn, .max_tasks = 20, .turn = turn, .reached = {&reached, 1}});
      for (const Task& task : assignment.tasks()) {
        plans.first += task.candidate() == kCandidate ? 1 : 0;
        plans.second += task.pauses().empty() ? 0 : 1;
      }
    }
    return plans;
  };
  EXPECT_EQ(share(kCandidate), std::pair(200, 200));
  const auto [watched, steered] = share(kCandidate + 1);
  EXPECT_LT(watched, 80);
  EXPECT_GT(steered, 20);

  const Assignment unsteered = planner.Plan(
      {.steering = STEERING_OFF, .seed = 1, .max_tasks = 2, .reached = {&kCandidate, 1}});
  EXPECT_EQ(unsteered.tasks(0).candidate(), kCandidate);
}

}  // namespace
}  // namespace racehive::fixture
