#include "hive/server/rate_limiter.h"

#include "gtest/gtest.h"

namespace racehive {
namespace {

using std::chrono::seconds;

TEST(RateLimiterTest, AllowsABurstAndThenTheRate) {
  RateLimiter limiter(2, 10);
  const RateLimiter::Clock::time_point start(seconds(1000));
  EXPECT_TRUE(limiter.Admit(1, 10, start));
  EXPECT_FALSE(limiter.Admit(1, 1, start));
  EXPECT_TRUE(limiter.Admit(2, 1, start));
  EXPECT_FALSE(limiter.Admit(1, 3, start + seconds(1)));
  EXPECT_TRUE(limiter.Admit(1, 2, start + seconds(1)));
  EXPECT_FALSE(limiter.Admit(1, 11, start + seconds(3600)));
  EXPECT_TRUE(limiter.Admit(1, 10, start + seconds(3600)));
}

TEST(RateLimiterTest, ACrowdOfKeysDoesNotRefillAnEmptyBucket) {
  RateLimiter limiter(1, 1);
  const RateLimiter::Clock::time_point now(seconds(1000));
  for (uint64_t key = 0; key < 10'000; ++key) ASSERT_TRUE(limiter.Admit(key, 1, now));
  EXPECT_FALSE(limiter.Admit(0, 1, now));
}

}  // namespace
}  // namespace racehive
