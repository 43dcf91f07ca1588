#include "agent/backoff.h"

#include <random>
#include <set>

#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(BackoffTest, GrowsToItsLimitAndSpreadsOut) {
  std::mt19937_64 random(1);
  Backoff backoff;
  for (int i = 0; i < 10; ++i) backoff.Next(random);
  std::set<absl::Duration> waits;
  for (int i = 0; i < 100; ++i) waits.insert(backoff.Next(random));
  EXPECT_GT(*waits.begin(), absl::Minutes(1));
  EXPECT_LE(*waits.rbegin(), Backoff::kLongest);
  EXPECT_GT(*waits.rbegin() - *waits.begin(), absl::Minutes(2));
  backoff.Reset();
  EXPECT_LE(backoff.Next(random), Backoff::kFirst);
}

}  // namespace
}  // namespace racehive
