#include "cli/overhead/ratio.h"

#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(PairedRatioTest, DriftThatBothShareCancels) {
  const Ratio ratio = PairedRatio({{2, 4, 6, 20, 2}}, {{1, 2, 3, 10, 1}});
  EXPECT_DOUBLE_EQ(ratio.mean, 2);
  EXPECT_NEAR(ratio.low, 2, 1e-9);
  EXPECT_NEAR(ratio.high, 2, 1e-9);
}

TEST(PairedRatioTest, TheIntervalHoldsTheTruthNineteenTimesInTwenty) {
  constexpr int kExperiments = 10000;
  constexpr double kTruth = 1.01;
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::lognormal_distribution<double> noise(0, 0.03);
  for (const int pairs : {kFewestPairs, 30}) {
    int held = 0;
    for (int experiment = 0; experiment < kExperiments; ++experiment) {
      std::vector<double> measured;
      std::vector<double> baseline;
      for (int i = 0; i < pairs; ++i) {
        measured.push_back(kTruth * noise(random));
        baseline.push_back(noise(random));
      }
      const Ratio ratio = PairedRatio(measured, baseline);
      held += ratio.low < kTruth && kTruth < ratio.high ? 1 : 0;
    }
    EXPECT_NEAR(held, 0.95 * kExperiments, 0.01 * kExperiments) << pairs;
  }
}

}  // namespace
}  // namespace racehive
