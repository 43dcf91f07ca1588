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
      const Grant grant = pacer.Settle(usage, random() % 2 == 0 ? kPause : absl::ZeroDuration());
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
    Usage usage;
    for (int tick = 0; tick <= 10; ++tick) {
      const Grant grant = pacer.Settle(usage, kPause);
      balance = pacer.balance();
      const bool pause = tick < 10 && grant.pauses >= kPause;
      pauses += pause ? 1 : 0;
      usage = {kTick, kTick, absl::ZeroDuration(), grant.probes / 50,
               pause ? kPause : absl::ZeroDuration()};
    }
  }
  EXPECT_GE(pauses, 3);
}

TEST(Pacer, SavesNoMoreThanASecond) {
  Pacer pacer(Budget{});
  pacer.Settle({.program_cpu = absl::Hours(1)}, kPause);
  EXPECT_EQ(pacer.balance(), absl::Seconds(1));
}

TEST(Pacer, TheAgentPaysForItself) {
  Pacer pacer(Budget{.balance = absl::Milliseconds(300)});
  const Grant grant = pacer.Settle({.agent_cpu = absl::Milliseconds(310)}, kPause);
  EXPECT_EQ(grant.probes + grant.pauses, absl::ZeroDuration());
  EXPECT_EQ(pacer.balance(), absl::Milliseconds(-10));
}

}  // namespace
}  // namespace racehive
