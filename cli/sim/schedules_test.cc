#include <algorithm>
#include <random>
#include <set>

#include "agent/sim/seed.h"
#include "cli/sim/guide.h"
#include "cli/sim/shrink.h"
#include "cli/sim/trace.h"
#include "gtest/gtest.h"

namespace racehive::sim {
namespace {

TEST(Guide, AimsFirstAtTheOrderThatItHasNotSeen) {
  const std::vector<Event> events = {{.kind = Kind::kWrite, .thread = 1, .site = 5, .object = 64},
                                     {.kind = Kind::kSpawn, .thread = 1},
                                     {.kind = Kind::kWrite, .thread = 1, .site = 10, .object = 64},
                                     {.kind = Kind::kRead, .thread = 2, .site = 20, .object = 64},
                                     {.kind = Kind::kRead, .thread = 2, .site = 30, .object = 72},
                                     {.kind = Kind::kRead, .thread = 1, .site = 40, .object = 72}};
  Guide guide;
  guide.Learn(events, events.size());
  for (const auto& [number, first, second] : {std::tuple(2, 20, 10), std::tuple(4, 10, 20)}) {
    const Seed seed = Seed::Unpack(guide.SeedFor(number));
    EXPECT_EQ(seed.first, Seed::Tag(first));
    EXPECT_EQ(seed.second, Seed::Tag(second));
  }
}

TEST(Shrink, KeepsJustTheSwitchesThatTheFailureNeeds) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    sim::Run failure = {.wait_status = 256};
    std::set<uint64_t> needed;
    for (uint64_t step = 0; step < 40; ++step) {
      failure.script.switches.push_back({.thread = 1, .next = 2, .step = step});
      if (random() % 12 == 0) needed.insert(step);
    }
    const auto steps_of = [](const Script& script) {
      std::set<uint64_t> steps;
      for (const Switch& made : script.switches) steps.insert(made.step);
      return steps;
    };
    // Without them it still fails, but in another way.
    const auto execute = [&](const Script& script) {
      const bool fails_alike = std::ranges::includes(steps_of(script), needed);
      return sim::Run{.wait_status = fails_alike ? 256 : 512, .script = script};
    };
    EXPECT_EQ(steps_of(Shrink(failure, execute).script), needed) << seed;
  }
}

Row Access(uint32_t thread, const char* category, const char* place, const char* object = "v1") {
  return {.thread = thread, .category = category, .object = object, .place = place};
}

TEST(StaleReads, AReadIsStaleEvenIfTheThreadReadsAgainElsewhere) {
  std::vector<Row> rows = {Access(1, "read", "check"), Access(2, "write", "other"),
                           Access(1, "read", "update"), Access(1, "write", "update")};
  MarkStaleReads(rows);
  EXPECT_EQ(rows[0].overwritten_at, 2);
  EXPECT_EQ(rows[0].used_at, 4);
  EXPECT_EQ(rows[2].used_at, 0);
}

TEST(StaleReads, ARetryOrAWriteElsewhereLeavesNone) {
  std::vector<Row> rows = {Access(1, "read", "loop"), Access(2, "write", "other"),
                           Access(1, "read", "loop"), Access(2, "write", "other", "v2"),
                           Access(1, "write", "loop")};
  MarkStaleReads(rows);
  for (const Row& row : rows) EXPECT_EQ(row.used_at, 0);
}

}  // namespace
}  // namespace racehive::sim
