#include "cli/output/baseline.h"

#include <string>

#include "absl/strings/str_replace.h"
#include "cli/output/findings.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/core/report_fixture.h"

namespace racehive {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class BaselineTest : public testing::Test, public ReportFixture {
 protected:
  BaselineTest() {
    Prove(hits_, read_, write_);
    Update();
  }

  Baseline::Changes Update(bool add = true) { return baseline_.Update({{MakeReport()}}, add); }

  Report Judged() const {
    Report report = MakeReport();
    MarkUnprovenFindings({.kind = ReportKind::kAnalysis}, report);
    baseline_.Apply(report);
    return report;
  }

  Site& write_ = AddSite(WRITE, MakePlace("src/cache.cc", 41, "Cache::Get"), "++hits_;");
  Site& read_ = AddSite(READ, MakePlace("src/stats.cc", 17, "Print"), "Show(hits_);");
  Candidate& hits_ = AddCandidate("Cache::hits_", {&write_, &read_});
  Baseline baseline_;
};

TEST_F(BaselineTest, MovingLinesChangesNothing) {
  const std::string before = baseline_.Format();
  EXPECT_THAT(before, ContainsRegex("^racehive-baseline 1\nrace [0-9a-f]{16} on [0-9a-f]{16}  # "
                                    "Cache::hits_: Cache::Get .cache.cc. and Print .stats.cc.\n$"));
  tally.Clear();
  write_.mutable_places(0)->set_line(500);
  Prove(hits_, write_, read_);
  EXPECT_EQ(Judged().candidates(0).races(0).standing(), KNOWN);
  baseline_ = {};
  Update();
  EXPECT_EQ(baseline_.Format(), before);
}

TEST_F(BaselineTest, AnotherRaceOnTheSameVariableIsNew) {
  Prove(hits_, write_, write_);
  const Report report = Judged();
  EXPECT_EQ(report.candidates(0).races(0).standing(), NEW);
  EXPECT_EQ(report.candidates(0).races(1).standing(), KNOWN);
  EXPECT_EQ(Update(false).added, 0);
  EXPECT_EQ(Update().added, 1);
}

TEST_F(BaselineTest, ARunThatMissesARaceRemovesNothing) {
  tally.Clear();
  const Report report = Judged();
  EXPECT_FALSE(report.baseline(0).seen());
  EXPECT_FALSE(report.baseline(0).removable());
  EXPECT_EQ(report.candidates(0).standing(), KNOWN);
  EXPECT_EQ(Update().removed, 0);
}

TEST_F(BaselineTest, ACandidateThatTestedCleanIsRemovable) {
  CandidateTally& clean = tally.mutable_candidates()->at(hits_.id()) = {};
  clean.set_never_shared(30);
  clean.mutable_reached()->set_trials(30);
  clean.mutable_reached()->add_testers(1);
  EXPECT_TRUE(Judged().baseline(0).removable());
}

TEST_F(BaselineTest, AnAbsentCandidateIsRemovableOnlyIfNothingCouldHideIt) {
  const Report other_program = MakeReport();
  list.clear_candidates();
  EXPECT_TRUE(Judged().baseline(0).removable());
  EXPECT_EQ(baseline_.Update({{MakeReport(), other_program}}, false).removed, 0);
  list.mutable_summary()->add_failed_units("src/cache.cc");
  EXPECT_FALSE(Judged().baseline(0).removable());
  list.clear_summary();
  EXPECT_EQ(Update().removed, 1);
}

TEST(BaselineFileTest, KeepsCommentsAndReadsTheSameHoweverItWasSaved) {
  const std::string clean =
      "# Ours.\nracehive-baseline 1\n# Ticket 7.\n"
      "race 00000000000000ab on 0000000000000001,0000000000000002  # a: f and g\n"
      "candidate 0000000000000003  # flag\n# The end.\n";
  const std::string messy =
      "\xEF\xBB\xBF" +
      absl::StrReplaceAll(clean,
                          {{"\n", " \r\n\r\n\t"}, {" on ", "  on\t"}, {",", ", "}, {"ab", "AB"}});
  for (const std::string& text : {clean, messy}) {
    const absl::StatusOr<Baseline> baseline = Baseline::Parse("b", text);
    ASSERT_TRUE(baseline.ok()) << baseline.status();
    EXPECT_EQ(baseline->Format(), clean);
  }
}

TEST(BaselineFileTest, NamesTheLineThatIsWrong) {
  const auto error = [](std::string_view text) {
    return Baseline::Parse("b", text).status().ToString();
  };
  EXPECT_THAT(error("{\"executions\": 1}"), HasSubstr("b:1: not a baseline"));
  EXPECT_THAT(error("racehive-baseline 2"), HasSubstr("newer"));
  EXPECT_THAT(error("racehive-baseline 1\n\n<<<<<<< HEAD"), HasSubstr("b:3: expected"));
  EXPECT_THAT(error("racehive-baseline 1\nrace 0000000000000001"), HasSubstr("b:2: expected"));
  EXPECT_THAT(error("racehive-baseline 1\n,"), HasSubstr("b:2: expected"));
}

}  // namespace
}  // namespace racehive
