#include "static-analyzer/analysis/offsets.h"

#include <random>

#include "gtest/gtest.h"

namespace racehive::analysis {
namespace {

// A real pointer, and what the analysis knows of it.
struct Walk {
  int64_t real = 0;
  Offsets known;
};

// Picks a record, then a field, then perhaps an element of an array there and a field of that.
Walk RandomWalk(std::mt19937& random) {
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  Walk walk;
  const auto shift = [&](int bytes) { walk = {walk.real + bytes, *walk.known.Shifted(bytes, 0)}; };
  for (int level = below(3); level > 0; --level) {
    const int stride = 4 * (1 + below(24));
    walk = {walk.real + int64_t{stride} * below(3), walk.known.Indexed(stride)};
  }
  shift(below(48));
  for (int level = below(3); level > 0; --level) {
    const int element = 1 << below(5);
    const int count = 2 + below(4);
    walk = {walk.real + int64_t{element} * below(count),
            walk.known.Elements(element, element * count).Indexed(element)};
    shift(below(element));
  }
  return walk;
}

TEST(Offsets, NeverMissAnOverlap) {
  std::mt19937 random(1);
  int overlaps = 0;
  for (int i = 0; i < 200'000; ++i) {
    const Walk a = RandomWalk(random);
    const Walk b = RandomWalk(random);
    const uint32_t a_size = 1 << (random() % 4);
    const uint32_t b_size = 1 << (random() % 4);
    if (a.real >= b.real + b_size || b.real >= a.real + a_size) continue;
    ++overlaps;
    ASSERT_TRUE(MayOverlap(a.known, a_size, b.known, b_size)) << i;
  }
  EXPECT_GT(overlaps, 1000);
}

TEST(Offsets, TellFieldsOfRecordsApart) {
  const Offsets record = Offsets().Indexed(64);
  const Offsets items = record.Shifted(8, 0)->Elements(4, 32).Indexed(4);
  EXPECT_FALSE(MayOverlap(record, 8, items, 4));
  EXPECT_FALSE(MayOverlap(*record.Shifted(40, 0), 8, items, 0));
  EXPECT_TRUE(MayOverlap(*record.Shifted(36, 0), 4, items, 4));
}

TEST(Offsets, DropAPointerOutsideItsObject) {
  EXPECT_FALSE(Offsets::Exactly(8).Shifted(-16, 0));
  EXPECT_FALSE(Offsets::Exactly(8).Shifted(16, 16));
  EXPECT_EQ(Offsets::Exactly(8).Shifted(-8, 16), Offsets());
}

}  // namespace
}  // namespace racehive::analysis
