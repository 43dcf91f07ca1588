#include "hive/server/expiring_cache.h"

#include "gtest/gtest.h"

namespace racehive {
namespace {

absl::StatusOr<int> CountLoads(const int* previous) {
  return previous == nullptr ? 1 : *previous + 1;
}

TEST(ExpiringCacheTest, LoadsAgainOnlyWhatHasExpired) {
  ExpiringCache<int, int> lasting(absl::Hours(1), absl::Hours(1), 10);
  ExpiringCache<int, int> fleeting(absl::ZeroDuration(), absl::ZeroDuration(), 10);
  for (int i = 1; i <= 3; ++i) {
    EXPECT_EQ(*lasting.Get(0, CountLoads).value(), 1);
    EXPECT_EQ(*fleeting.Get(0, CountLoads).value(), i);
  }
}

TEST(ExpiringCacheTest, ForgetsWhatIsUnusedWhenFull) {
  ExpiringCache<int, int> cache(absl::Hours(1), absl::Hours(1), 4);
  const auto fail = [](const int*) { return absl::NotFoundError("loaded"); };
  for (int key = 0; key < 20; ++key) {
    ASSERT_TRUE(cache.Get(key, CountLoads).ok());
    EXPECT_TRUE(cache.Get(0, fail).ok());
  }
  EXPECT_FALSE(cache.Get(1, fail).ok());
  cache.Clear();
  EXPECT_FALSE(cache.Get(0, fail).ok());
}

}  // namespace
}  // namespace racehive
