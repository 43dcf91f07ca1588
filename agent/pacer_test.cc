#include "agent/pacer.h"

#include <random>

#include "gtest/gtest.h"

namespace racehive {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr absl::Duration kPause = absl::Milliseconds(20);

TEST(Pacer, AGreedyProgramGetsNoMoreThanItHasEarned) {
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const Budget budget = {.balance = absl::Milliseconds(random() % 1000)};
    Pacer pacer(budget);
    Usage usage;
    absl::Duration earned = budget.balance;
    absl::Duration spent;
    for (int tick = 0; tick < 2000; ++tick) {
      if (random() % 20 == 0) pacer.BeginTrial({kPause, kPause * (random() % 8)});
      const Grant grant = pacer.Settle(usage);
      spent += grant.probes + grant.pauses;
      ASSERT_LE(spent, earned + absl::Microseconds(1)) << seed;
      const absl::Duration own = kTick * (random() % 400) / 100;
      usage = {kTick, own + grant.probes, absl::ZeroDuration(), grant.probes, grant.pauses};
      earned += own * budget.share;
    }
    EXPECT_GT(spent, earned * 0.9) << seed;
  }
}

TEST(Pacer, SavesUpForAPauseAcrossExecutions) {
  absl::Duration balance;
  int pauses = 0;
  for (int execution = 0; execution < 100; ++execution) {
    Pacer pacer(Budget{.balance = balance});
    pacer.BeginTrial({kPause, kPause});
    Usage usage;
    for (int tick = 0; tick <= 10; ++tick) {
      const Grant grant = pacer.Settle(usage);
      balance = pacer.balance();
      const bool pause = tick < 10 && grant.pauses >= kPause;
      pauses += pause ? 1 : 0;
      usage = {kTick, kTick, absl::ZeroDuration(), grant.probes / 50,
               pause ? kPause : absl::ZeroDuration()};
    }
  }
  EXPECT_GE(pauses, 3);
}

TEST(Pacer, TheTasksDecideHowMuchIsKeptForPauses) {
  Pacer pacer(Budget{.balance = absl::Milliseconds(100)});
  EXPECT_EQ(pacer.Settle({}).probes, absl::Milliseconds(100));
  pacer.BeginTrial({kPause, 8 * kPause});
  const Grant grant = pacer.Settle({});
  EXPECT_GE(grant.pauses, 3 * kPause);
  EXPECT_GE(grant.probes, kPause);
}

TEST(Pacer, RestsUntilItCanAffordALongPause) {
  constexpr absl::Duration kLong = absl::Milliseconds(200);
  Pacer pacer(Budget{.balance = absl::ZeroDuration()});
  pacer.BeginTrial({kLong, kLong});
  Grant grant;
  while (pacer.resting()) grant = pacer.Settle({.program_cpu = kTick});
  EXPECT_GE(grant.pauses, kLong);
}

TEST(Pacer, QuickTicksBringNoMoreRounds) {
  const auto rounds_in_a_second = [](int ticks) {
    Pacer pacer(Budget{});
    int rounds = 0;
    for (int tick = 0; tick < ticks; ++tick) {
      rounds += pacer.Settle({.elapsed = absl::Seconds(1) / ticks}).new_round ? 1 : 0;
    }
    return rounds;
  };
  EXPECT_EQ(rounds_in_a_second(10), 10);
  EXPECT_LE(rounds_in_a_second(200), 12);
}

TEST(Pacer, SavesNoMoreThanASecond) {
  Pacer pacer(Budget{});
  pacer.Settle({.program_cpu = absl::Hours(1)});
  EXPECT_EQ(pacer.balance(), absl::Seconds(1));
}

TEST(Pacer, TheAgentPaysForItself) {
  Pacer pacer(Budget{.balance = absl::Milliseconds(300)});
  const Grant grant = pacer.Settle({.agent_cpu = absl::Milliseconds(310)});
  EXPECT_EQ(grant.probes + grant.pauses, absl::ZeroDuration());
  EXPECT_EQ(pacer.balance(), absl::Milliseconds(-10));
}

}  // namespace
}  // namespace racehive
