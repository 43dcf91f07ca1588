#include "cli/output/suppressions.h"

#include <string>

#include "cli/output/findings.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/core/report_fixture.h"

namespace racehive {
namespace {

using testing::HasSubstr;

class SuppressionsTest : public testing::Test, public ReportFixture {
 protected:
  SuppressionsTest() { CalledFrom(Prove(hits_, write_, read_), "Serve"); }

  void CalledFrom(RaceTally& race, const std::string& caller) {
    *race.mutable_examples(0)->mutable_first()->add_stack() =
        AddCall({MakePlace(caller + ".cc", 9, caller)});
  }

  bool Suppresses(std::string_view text) const {
    Suppressions suppressions;
    EXPECT_TRUE(suppressions.Parse("s", text).ok()) << text;
    Report report = MakeReport();
    MarkUnprovenFindings({.kind = ReportKind::kAnalysis}, report);
    suppressions.Apply(report);
    return ListFindings(report).at(0).standing == SUPPRESSED;
  }

  Site& write_ = AddSite(WRITE, MakePlace("src/cache.cc", 41, "Cache::operator[]"), "++hits_;");
  Site& read_ = AddSite(READ, MakePlace("src/stats.cc", 17, "Print"), "Show(hits_);");
  Candidate& hits_ = AddCandidate("total_hits", {&write_, &read_});
};

TEST_F(SuppressionsTest, MatchesAsThreadSanitizerDoes) {
  for (const char* text :
       {"race:Print", "race:rin", "race:^Print$", "race:Cache::*[]", "race:Serve", "race:stats.cc",
        "race:^/project/src/", "race:total_hits", "race:^server$", "race_top:Print",
        "race:Print(int) const", "race:Cache::operator[](*)"}) {
    EXPECT_TRUE(Suppresses(text)) << text;
  }
  for (const char* text :
       {"race:^rint", "race:Prin$", "race:Pr?nt", "race:print", "race_top:Serve", "race:Prin(int)",
        "race:*(int)", "race_top:total_hits", "mutex:Print", "#race:Print", "race:project"}) {
    EXPECT_FALSE(Suppresses(text)) << text;
  }
}

TEST_F(SuppressionsTest, ReadsFilesAsTheyAreSaved) {
  EXPECT_TRUE(Suppresses("\xEF\xBB\xBFrace:^Print$\r\n"));
  EXPECT_TRUE(Suppresses("\r\n  # Why.\r\ndeadlock:x\r\n\r\n\t race : ^Print$ \t\r\n"));
}

TEST_F(SuppressionsTest, ARaceThatAnotherCallerReachesStillCounts) {
  CalledFrom(Prove(hits_, write_, read_), "Warm");
  EXPECT_FALSE(Suppresses("race:Serve"));
  EXPECT_TRUE(Suppresses("race:Serve\nrace:Warm"));
}

TEST_F(SuppressionsTest, AnUnprovenCandidateNeedsItsNameOrEveryWrite) {
  tally.Clear();
  EXPECT_TRUE(Suppresses("race:total_hits"));
  EXPECT_TRUE(Suppresses("race:cache.cc"));
  EXPECT_FALSE(Suppresses("race:Print"));
}

TEST(SuppressionFileTest, NamesTheLineThatIsWrong) {
  EXPECT_THAT(Suppressions().Parse("s", "\nraces:f").ToString(),
              HasSubstr("s:2: not a suppression"));
  EXPECT_THAT(Suppressions().Parse("s", "race: ").ToString(),
              HasSubstr("s:1: the pattern is empty"));
}

}  // namespace
}  // namespace racehive
