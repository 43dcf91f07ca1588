#include "hive/core/report.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/core/report_fixture.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

using testing::ElementsAre;

class ReportTest : public testing::Test, public ReportFixture {
 protected:
  const RaceReport& OnlyRace() {
    report_ = MakeReport();
    EXPECT_EQ(report_.candidates(0).races_size(), 1);
    return report_.candidates(0).races().at(0);
  }

  Site& write_ = AddSite(WRITE, MakePlace("cache.cc", 41, "Cache::Get"), "++hits_;");
  Site& read_ = AddSite(READ, MakePlace("stats.cc", 17, "Print"), "Show(hits_);");
  Candidate& hits_ = AddCandidate("Cache::hits_", {&write_, &read_});
  Report report_;
};

TEST_F(ReportTest, ListsByVerdictThenRank) {
  AddCandidate("second", {&write_});
  AddCandidate("flag", {&read_}).set_spin_flag(true);
  Prove(AddCandidate("proven", {&write_}), write_, write_);
  std::vector<std::string> order;
  report_ = MakeReport();
  for (const auto& candidate : report_.candidates()) order.push_back(candidate.location());
  EXPECT_THAT(order, ElementsAre("proven", "flag", "Cache::hits_", "second"));
  EXPECT_EQ(report_.candidates(0).rank(), 4);
}

TEST_F(ReportTest, ResolvesReturnAddressesAndInlinedCalls) {
  AccessRecord& first = *Prove(hits_, write_, read_).mutable_examples(0)->mutable_first();
  *first.add_stack() = AddCall({MakePlace("a.h", 5, "Inlined"), MakePlace("main.cc", 9, "main")});
  AddCall({MakePlace("next.cc", 1, "Next")});
  first.add_stack()->set_offset(0x2a);
  const RaceReport& race = OnlyRace();
  std::vector<std::string> functions;
  for (const Place& place : race.first().stack()) functions.push_back(place.function());
  EXPECT_THAT(functions, ElementsAre("Cache::Get", "Inlined", "main", "<unknown module>+0x2a"));
  EXPECT_EQ(race.first().stack(0).file(), "cache.cc");
  EXPECT_EQ(race.second().text(), "Show(hits_);");
  EXPECT_FALSE(race.has_harm());
}

TEST_F(ReportTest, TheStackPicksAmongThePlacesOfALibrarySite) {
  *write_.add_places() = MakePlace("cache.cc", 60, "Cache::Put");
  for (const uint32_t line : {60, 70}) {
    tally.Clear();
    AccessRecord& first = *Prove(hits_, write_, read_).mutable_examples(0)->mutable_first();
    *first.mutable_stack(0) = AddCall({MakePlace("/usr/include/c++/12/bits/move.h", 205, "swap"),
                                       MakePlace("cache.cc", line, "Cache::Put")});
    EXPECT_EQ(OnlyRace().first().line(), line);
  }
}

TEST_F(ReportTest, NeverBlamesALineThatDidNotLeadToALibrarySite) {
  AccessRecord& first = *Prove(hits_, write_, read_).mutable_examples(0)->mutable_first();
  *first.mutable_stack(0) = AddCall({MakePlace("/usr/include/vector", 733, "~vector")});
  EXPECT_EQ(OnlyRace().first().line(), 733);
  *first.add_thread_origin() = AddCall({write_.places(0)});
  EXPECT_EQ(OnlyRace().first().line(), 41);
}

TEST_F(ReportTest, AStackThatEndsInALibraryKeepsTheSitesLine) {
  AccessRecord& first = *Prove(hits_, write_, read_).mutable_examples(0)->mutable_first();
  *first.mutable_stack(0) = AddCall({MakePlace("/usr/include/vector", 97, "construct_at")});
  EXPECT_EQ(OnlyRace().first().line(), 41);
}

TEST_F(ReportTest, NeverBlamesACallerForAnAccessWithNoLine) {
  AccessRecord& first = *Prove(hits_, write_, read_).mutable_examples(0)->mutable_first();
  *first.mutable_stack(0) = AddCall({MakePlace("cache.cc", 0, "Cache::Get")});
  *first.add_stack() = AddCall({MakePlace("cache.cc", 90, "Serve")});
  EXPECT_EQ(OnlyRace().first().line(), 41);
}

TEST_F(ReportTest, SurvivesDamagedSymbols) {
  Prove(hits_, write_, read_);
  symbols.set_callers(0, 1);
  symbols.set_frames(1, 1000);
  symbols.clear_strings();
  EXPECT_EQ(OnlyRace().first().line(), 41);
  EXPECT_EQ(OnlyRace().second().line(), 17);
}

TEST_F(ReportTest, ReportsEachPairOfLinesOnce) {
  const Site& load = AddSite(READ, write_.places(0), write_.text());
  Prove(hits_, write_, read_);
  Prove(hits_, read_, load).set_occurrences(4);
  MakeCrash(Prove(AddCandidate("Cache::misses_", {&write_, &read_}), write_, read_));
  const RaceReport& race = OnlyRace();
  EXPECT_EQ(race.count(), 6);
  EXPECT_EQ(race.harm(), CRASH);
  EXPECT_THAT(race.other_locations(), ElementsAre("Cache::misses_"));
  EXPECT_EQ(report_.candidates(1).verdict(), TRUE_RACE);
  EXPECT_THAT(report_.candidates(1).races_elsewhere(), ElementsAre(race.id()));
}

TEST_F(ReportTest, NamesARaceOfAMixedCandidateAfterItsAccesses) {
  hits_.set_mixed(true);
  Prove(hits_, write_, read_);
  EXPECT_EQ(OnlyRace().location(), hits_.location());
  write_.set_location("Cache::size_");
  EXPECT_EQ(OnlyRace().location(), "Cache::size_");

  Prove(AddCandidate("cache.size_", {&write_, &read_}), write_, read_);
  report_ = MakeReport();
  ASSERT_EQ(report_.candidates(1).races_size(), 1);
  EXPECT_EQ(report_.candidates(1).races(0).location(), "cache.size_");
  EXPECT_EQ(report_.candidates(1).races(0).other_locations_size(), 0);
}

TEST_F(ReportTest, AnIdSurvivesMovedLinesAndTheOtherOrder) {
  Prove(hits_, write_, read_);
  const std::string id = OnlyRace().id();
  write_.mutable_places(0)->set_line(400);
  write_.mutable_places(0)->set_text("++ hits_;");
  tally.Clear();
  Prove(hits_, read_, write_);
  EXPECT_EQ(OnlyRace().id(), id);
  write_.mutable_places(0)->set_text("hits_ = 0;");
  EXPECT_NE(OnlyRace().id(), id);
}

TEST_F(ReportTest, EqualLinesOfOneFunctionAreDifferentRaces) {
  const Site& again = AddSite(WRITE, MakePlace("cache.cc", 45, "Cache::Get"), write_.text());
  Prove(hits_, write_, read_);
  Prove(hits_, again, read_);
  report_ = MakeReport();
  ASSERT_EQ(report_.candidates(0).races_size(), 2);
  EXPECT_NE(report_.candidates(0).races(0).id(), report_.candidates(0).races(1).id());
}

TEST_F(ReportTest, FindsARaceByAPrefixOfItsId) {
  Prove(hits_, write_, write_);
  const RaceTally& pair = Prove(hits_, write_, read_);
  const std::string id = MakeReport().candidates(0).races(1).id();
  const BuildIndex build(list);
  const Reporter reporter(build, {});
  const absl::StatusOr<ProvenRace> race = reporter.FindRace(tally, id.substr(0, 6));
  ASSERT_TRUE(race.ok()) << race.status();
  EXPECT_EQ(race->sources.front().tally, &pair);
  EXPECT_EQ(race->sources.front().candidate->id(), hits_.id());
  EXPECT_TRUE(absl::IsNotFound(reporter.FindRace(tally, "nonsense").status()));
}

TEST(StableFunctionNameTest, DropsTemplateArgumentsAndLambdaNumbers) {
  EXPECT_EQ(StableFunctionName("Queue<std::pair<int, int>>::Push"), "Queue::Push");
  EXPECT_EQ(StableFunctionName("main::$_12::operator()"), "main::$_::operator()");
  EXPECT_EQ(StableFunctionName("Log<int>::operator<<"), "Log::operator<<");
  EXPECT_EQ(StableFunctionName("md5"), "md5");
}

TEST(IsLibraryTest, KnowsHeadersWhereverTheCompilerIsAndAProjectUnderUsr) {
  for (const char* file :
       {"", "/usr/include/stdlib.h", "/usr/local/include/fmt/core.h",
        "/opt/gcc/include/c++/14/vector", "/opt/llvm/lib/clang/22/include/a.h"}) {
    EXPECT_TRUE(words::IsLibrary(file)) << file;
  }
  for (const char* file : {"main.c", "include/cache.h", "/usr/src/app/main.c"}) {
    EXPECT_FALSE(words::IsLibrary(file)) << file;
  }
}

TEST(IdTest, ParsesWhatItFormats) {
  EXPECT_EQ(ParseId(FormatId(0xfedcba9876543210)), 0xfedcba9876543210);
  EXPECT_EQ(ParseId("000000000000000g"), std::nullopt);
  EXPECT_EQ(ParseId("12"), std::nullopt);
}

}  // namespace
}  // namespace racehive
