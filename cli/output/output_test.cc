#include "cli/output/output.h"

#include <filesystem>
#include <string>

#include "base/files.h"
#include "cli/command.h"
#include "cli/output/baseline.h"
#include "cli/output/json.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/core/report_fixture.h"
#include "nlohmann/json.hpp"

namespace racehive {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class OutputTest : public testing::Test, public ReportFixture {
 protected:
  std::string File(const std::string& name) const { return folder_.path() / name; }

  std::string Written(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(File(name)).parent_path());
    EXPECT_TRUE(WriteFile(File(name), contents).ok());
    return File(name);
  }

  int Deliver() {
    testing::internal::CaptureStdout();
    const absl::StatusOr<int> status = DeliverReport(MakeReport(), options_);
    text_ = testing::internal::GetCapturedStdout();
    return status.value();
  }

  void AcceptAll() {
    options_.json = File("report.json");
    Deliver();
    Baseline baseline;
    baseline.Update({{ParseJson("report", ReadFile(options_.json).value()).value()}}, true);
    options_.baseline = Written("baseline", baseline.Format());
  }

  TemporaryFolder folder_ = TemporaryFolder::Create().value();
  Site& write_ = AddSite(WRITE, MakePlace("my cache.cc", 2, "Cache::Get"), "++hits_;");
  Site& read_ = AddSite(READ, MakePlace("stats.cc", 17, "Print"), "Show(hits_);");
  Candidate& hits_ = AddCandidate("Cache::hits_", {&write_, &read_});
  OutputOptions options_;
  std::string text_;
};

TEST_F(OutputTest, TellsEverythingAboutARace) {
  hits_.set_sharing("passed to std::thread at main.cc:8");
  read_.add_locks("stats_mutex");
  RaceTally& race = Prove(hits_, write_, read_);
  MakeCrash(race);
  const auto library = [](const char* name) { return MakePlace("/usr/include/thread", 1, name); };
  AccessRecord& second = *race.mutable_examples(0)->mutable_second();
  *second.add_stack() = AddCall({MakePlace("main.cc", 5, "Loop"), library("std::__invoke")});
  *second.add_thread_origin() = AddCall(
      {library("std::_M_start"), library("std::thread::thread"), MakePlace("main.cc", 8, "main")});
  *second.add_locks()->add_stack() = AddCall({MakePlace("stats.cc", 16, "Print")});
  options_.replay = "replay {id}";
  EXPECT_EQ(Deliver(), kExitRaces);
  EXPECT_EQ(text_, R"(DATA RACE on Cache::hits_, which crashes the program

  Write of 4 bytes at my cache.cc:2 by the main thread:
    | ++hits_;
    Cache::Get  my cache.cc:2
  Holding no lock.

  Read of 4 bytes at stats.cc:17 by thread 2:
    | Show(hits_);
    Print  stats.cc:17
    Loop  main.cc:5
  Holding stats_mutex, taken at stats.cc:16.
  Thread 2 was started at:
    std::thread::thread  /usr/include/thread:1
    main  main.cc:8

  Shared:  passed to std::thread at main.cc:8
  Proof:   one thread was paused just before its access, and the other arrived at the same bytes
  Seen:    1 time
  Replay:  replay )" + MakeReport().candidates(0).races(0).id() +
                       R"(

1 candidate: true race 1.
Found 1 data race, 1 harmful, in 1 execution.
)");
}

TEST_F(OutputTest, JsonHoldsDefaultValuesButNoAbsentHarm) {
  AddCandidate("other", {&read_});
  Prove(hits_, write_, read_);
  options_.json = File("report.json");
  Deliver();
  const Json report = Json::parse(ReadFile(options_.json).value());
  EXPECT_EQ(report.at("failedExecutions"), 0);
  EXPECT_EQ(report["candidates"][1].at("verdict"), "UNTESTED");
  EXPECT_FALSE(report["candidates"][0]["races"][0].contains("harm"));
  EXPECT_FALSE(ParseJson("other", R"({"runs": []})").ok());
}

TEST_F(OutputTest, OnlyTheProgramsOwnFailuresGiveStatusOne) {
  MakeCrash(Prove(hits_, write_, read_));
  AcceptAll();
  tally.mutable_executions()->set_failed(5);
  EXPECT_EQ(Deliver(), kExitClean);
  EXPECT_THAT(text_, HasSubstr("Left to burn down (1)"));
  tally.mutable_executions()->set_failed(6);
  EXPECT_EQ(Deliver(), kExitProgramFailed);
  options_.kind = ReportKind::kCrowd;
  EXPECT_EQ(Deliver(), kExitClean);
}

TEST_F(OutputTest, CandidatesFailOnlyOnRequestAndOnlyIfNewAndHigh) {
  options_.kind = ReportKind::kAnalysis;
  EXPECT_EQ(Deliver(), kExitClean);
  options_.fail_on = {"candidate"};
  EXPECT_EQ(Deliver(), kExitRaces);
  AcceptAll();
  Candidate& added = AddCandidate("added", {&write_});
  added.set_score(0.1F);
  EXPECT_EQ(Deliver(), kExitClean);
  added.set_score(0.9F);
  EXPECT_EQ(Deliver(), kExitRaces);
  EXPECT_THAT(text_, HasSubstr("CANDIDATE 2: added"));
  EXPECT_THAT(text_, Not(HasSubstr("CANDIDATE 1")));
}

TEST_F(OutputTest, SuppressedRacesAreCounted) {
  Prove(hits_, write_, read_);
  options_.suppressions = {Written("tsan.supp", "race:Print\n")};
  options_.junit = File("junit.xml");
  EXPECT_EQ(Deliver(), kExitClean);
  EXPECT_THAT(text_, HasSubstr("1 by race:Print"));
  EXPECT_THAT(ReadFile(options_.junit).value(), HasSubstr("Suppressed by race:Print"));
}

TEST_F(OutputTest, SarifIsRelativeToTheRepositoryAndCountsCharacters) {
  Written(".git/HEAD", "");
  Written("lib/my cache.cc", "\r\n/* é */ ++hits_;\r\n");
  list.set_root(File("lib"));
  write_.mutable_places(0)->set_column(10);
  Prove(hits_, read_, write_);
  options_.sarif = File("out.sarif");
  Deliver();
  const Json result = Json::parse(ReadFile(options_.sarif).value())["runs"][0]["results"].at(0);
  EXPECT_EQ(result["locations"][0]["physicalLocation"], Json::parse(R"({
      "artifactLocation": {"uri": "lib/my%20cache.cc", "uriBaseId": "%SRCROOT%"},
      "region": {"startLine": 2, "startColumn": 9, "endLine": 2, "endColumn": 17}})"));
  EXPECT_EQ(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 17);
}

TEST_F(OutputTest, NamesStayText) {
  hits_.set_location("a<b>&\"\033[2J");
  Prove(hits_, write_, read_);
  options_.junit = File("junit.xml");
  Deliver();
  EXPECT_THAT(text_, Not(HasSubstr("\033")));
  EXPECT_THAT(ReadFile(options_.junit).value(), HasSubstr("name=\"a&lt;b&gt;&amp;&quot; [2J"));
}

TEST_F(OutputTest, RefusesBeforeTheRunWhatWouldFailOrBeLostAfterIt) {
  const auto error = [](const OutputOptions& options) {
    return CheckOutputOptions(options).ToString();
  };
  const std::string baseline = Written("baseline", "racehive-baseline 1\n");
  EXPECT_EQ(error({.baseline = baseline}), "OK");
  EXPECT_THAT(error({.json = File("no/report.json")}), HasSubstr("folder does not exist"));
  EXPECT_THAT(error({.baseline = File("missing")}), HasSubstr("missing"));
  EXPECT_THAT(error({.json = File("./baseline"), .baseline = baseline}), HasSubstr("same file"));
}

}  // namespace
}  // namespace racehive
