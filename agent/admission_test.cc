#include "agent/admission.h"

#include <random>

#include "gtest/gtest.h"

namespace racehive {
namespace {

constexpr double kShare = 0.005;
constexpr absl::Duration kTick = absl::Milliseconds(250);
constexpr absl::Duration kShort = absl::Milliseconds(1);

TEST(AdmissionTest, FewOfAStreamJoinAndTheyEarnForAll) {
  constexpr int kTicks = 4000;
  constexpr int kPerTick = 250;
  Admission admission(kShare);
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  int joined = 0;
  absl::Duration counted;
  for (int tick = 0; tick < kTicks; ++tick) {
    const uint32_t one_in = admission.OneIn(kTick);
    for (int i = 0; i < kPerTick; ++i) {
      if (random() % one_in != 0) continue;
      ++joined;
      counted += kShort + admission.Ended(kShort, one_in);
    }
  }
  EXPECT_LT(joined, kTicks * kPerTick / 250);
  EXPECT_NEAR(absl::FDivDuration(counted, kShort * kTicks * kPerTick), 1, 0.1);
  EXPECT_EQ(admission.OneIn(absl::Seconds(20)), 1);
}

TEST(AdmissionTest, LongProcessesAndAFewShortOnesShutNobodyOut) {
  Admission admission(kShare);
  for (int i = 0; i < 1000; ++i) {
    EXPECT_EQ(admission.Ended(absl::Seconds(1), 100), absl::ZeroDuration());
  }
  for (int i = 0; i < 10; ++i) admission.Ended(kShort, 1);
  EXPECT_EQ(admission.OneIn(kTick), 1);
}

}  // namespace
}  // namespace racehive
