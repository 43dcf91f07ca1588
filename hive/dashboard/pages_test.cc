#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/core/report_ids.h"
#include "hive/dashboard/rows.h"
#include "hive/dashboard/test_site.h"

namespace racehive {
namespace {

using dashboard::Json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class PagesTest : public testing::Test, public TestSite {
 protected:
  // A candidate with a write and a read on the next two lines of `file`.
  Candidate& Add(const std::string& name, const std::string& file = "a.cc") {
    const Site& write = program_.AddSite(WRITE, MakePlace(file, line_++, "Set"), name + " = 1;");
    const Site& read = program_.AddSite(READ, MakePlace(file, line_++, "Get"), "use(" + name + ")");
    return program_.AddCandidate(name, {&write, &read});
  }

  RaceTally& Prove(const Candidate& candidate) {
    const auto site = [&](int i) { return program_.list.sites(int(candidate.sites(i)) - 1); };
    return program_.Prove(candidate, site(0), site(1));
  }

  void StartNextBuild() {
    const uint64_t next = program_.list.build_id() + 1;
    program_ = {};
    program_.list.set_build_id(next);
    line_ += 100;
  }

  std::string Html(const std::string& path, HttpFields params = {}) {
    const HttpResponse page = Ask(admin, {.path = "/p/shop" + path, .params = std::move(params)});
    EXPECT_EQ(page.status, 200) << path << page.body;
    return page.body;
  }

  // Also checks that the page renders.
  Json Api(const std::string& path, const HttpFields& params = {}) {
    Html(path, params);
    return Json::parse(Ask(admin, {.path = "/api/p/shop" + path, .params = params}).body);
  }

  std::vector<std::string> Listed(const HttpFields& params = {}) {
    const Json list = Api("/races", params);
    std::vector<std::string> names;
    for (const Json& race : list["races"]) names.push_back(race["summary"]["location"]);
    for (const Json& candidate : list["candidates"]) names.push_back(candidate["location"]);
    return names;
  }

  std::string FirstRace() {
    return "/races/" + Api("/races")["races"][0]["summary"]["id"].get<std::string>();
  }

  int Triage(const std::string& path, const std::string& state, const std::string& comment = "") {
    return Ask(admin, {.method = "POST",
                       .path = "/p/shop" + path,
                       .params = {{"state", state}, {"comment", comment}}})
        .status;
  }

  ReportFixture program_;
  uint32_t line_ = 1;
};

TEST_F(PagesTest, AnEmptyProjectShowsTheCommandsToStartWith) {
  for (const char* path : {"", "/races", "/compare"}) {
    EXPECT_THAT(Html(path), HasSubstr("racehive agent --hive hive.test:7000"));
  }
}

TEST_F(PagesTest, ShowsOverheadAsAShareUnlessItIsTheStartingBalance) {
  Evidence report = Unshared(Add("quiet"));
  Publish(program_, "1.0");
  const auto run = [&](uint64_t cpu_micros, uint64_t overhead_micros) {
    report.set_cpu_micros(cpu_micros);
    report.set_overhead_micros(overhead_micros);
    Send({&report, 1});
    Fold();
    return Html("") + Html("/testers");
  };
  const std::string brief = run(100'000, 300'000);
  EXPECT_THAT(brief, HasSubstr("per tester</span><strong>300 ms"));
  EXPECT_THAT(brief, testing::Not(HasSubstr("300%")));
  EXPECT_THAT(run(199'900'000, 700'000), HasSubstr("<strong>0.50%"));
  EXPECT_THAT(run(100'000'000, 59'000'000), HasSubstr("<strong>20%"));
}

TEST_F(PagesTest, ListsHarmFirstAndFilters) {
  const Candidate& quiet = Add("quiet", "lib/quiet.cc");
  Prove(Add("plain"));
  program_.MakeCrash(Prove(Add("deadly", "lib/deadly.cc")));
  Add("flag").set_spin_flag(true);
  Publish(program_, "1.0");
  ASSERT_EQ(Triage(FirstRace(), "confirmed"), 303);
  ASSERT_EQ(Triage("/candidates/" + FormatId(quiet.id()), "intended"), 303);

  EXPECT_THAT(Listed(), ElementsAre("deadly", "plain", "flag", "quiet"));
  EXPECT_THAT(Listed({{"verdict", "TRUE_RACE"}}), ElementsAre("deadly", "plain"));
  EXPECT_THAT(Listed({{"verdict", "UNTESTED"}}), ElementsAre("quiet"));
  EXPECT_THAT(Listed({{"harm", "ANY"}}), ElementsAre("deadly"));
  EXPECT_THAT(Listed({{"harm", "HANG"}}), IsEmpty());
  EXPECT_THAT(Listed({{"file", " lib/ "}}), ElementsAre("deadly", "quiet"));
  EXPECT_THAT(Listed({{"triage", "open"}}), ElementsAre("plain", "flag"));
  EXPECT_THAT(Listed({{"triage", "intended"}}), ElementsAre("quiet"));
  EXPECT_THAT(Listed({{"q", "USE(plain"}}), ElementsAre("plain"));
  EXPECT_THAT(Listed({{"q", FormatId(quiet.id())}}), ElementsAre("quiet"));
  EXPECT_THAT(Listed({{"q", "%"}}), IsEmpty());
  EXPECT_THAT(Html("/races"), HasSubstr("deadly = 1;"));
}

TEST_F(PagesTest, ARaceThatTheSourceSuppressesIsListedLastAndNotCounted) {
  Publish(program_, "0.9");
  StartNextBuild();
  const Candidate& unsanitized = Add("unsanitized");
  program_.list.mutable_sites(0)->set_unsanitized(true);
  program_.MakeCrash(Prove(unsanitized));
  Prove(Add("RACEHIVE_INTENDED_RACE(hits)"));
  Prove(Add("plain"));
  Publish(program_, "1.0");

  EXPECT_THAT(Listed(), ElementsAre("plain", "unsanitized", "RACEHIVE_INTENDED_RACE(hits)"));
  const Json list = Api("/races");
  EXPECT_EQ(list["raceCount"], 1);
  EXPECT_EQ(list["suppressedCount"], 2);
  const Json overview = Api("");
  EXPECT_EQ(overview["races"], 1);
  EXPECT_EQ(overview["harmful"], 0);
  EXPECT_EQ(overview["topRaces"].size(), 1);
  EXPECT_EQ(overview["racesByBuild"][0]["races"], 1);
  // It counts the races that the webhook is told of.
  EXPECT_EQ(overview["racesByDay"].back()["races"], 1);
  EXPECT_EQ(Api("/compare")["changes"]["new"]["total"], 1);

  const std::string race = "/races/" + list["races"][1]["summary"]["id"].get<std::string>();
  for (const std::string& page : {Html("/races"), Html(race)}) {
    EXPECT_THAT(page, HasSubstr("Suppressed by no_sanitize"));
  }
  EXPECT_EQ(Triage(race, "intended"), 303);
}

TEST_F(PagesTest, PagesShowEverythingOnceAndKeepTheFilters) {
  std::vector<std::string> all;
  for (int i = 0; i < 160; ++i) {
    const Candidate& candidate = Add(all.emplace_back(absl::StrCat("v", i)));
    if (i < 70) Prove(candidate);
  }
  Publish(program_, "1.0");
  std::vector<std::string> shown;
  for (const char* page : {"1", "2", "3", "4", "5"}) {
    for (const std::string& name : Listed({{"page", page}})) shown.push_back(name);
  }
  EXPECT_EQ(shown, all);
  EXPECT_EQ(Api("/races", {{"q", "v"}, {"page", "3"}})["pager"]["next"], "?page=4&q=v");
  EXPECT_EQ(Api("/races", {{"page", "4"}})["pager"]["next"], nullptr);
}

TEST_F(PagesTest, ExplainsALikelyFalsePositiveAndCountsIt) {
  const Candidate& safe = Add("safe");
  Add("unreached", "cold.cc");
  Publish(program_, "1.0");
  Send(std::vector(30, Unshared(safe)), 3);
  Fold();
  const Json page = Api("/candidates/" + FormatId(safe.id()));
  EXPECT_EQ(page["candidate"]["verdict"], "LIKELY_FALSE_POSITIVE");
  EXPECT_THAT(page["candidate"]["explanation"].get<std::string>(), HasSubstr("30 trials"));
  const Json overview = Api("");
  EXPECT_EQ(overview["verdicts"]["LIKELY_FALSE_POSITIVE"], 1);
  EXPECT_EQ(overview["activeTesters"], 3);
  EXPECT_DOUBLE_EQ(overview["build"]["overheadPercent"], 0.42);
  EXPECT_EQ(overview["unreachedFiles"], Json::parse(R"([{"file":"cold.cc","candidates":1}])"));
  EXPECT_EQ(Api("/testers")["testers"].size(), 3);
}

TEST_F(PagesTest, SourceNamesAndCommentsStayText) {
  const std::string markup = "<b>\"'{{ 1 }}";
  Candidate& candidate = Add(markup, markup + ".cc");
  candidate.add_reasons(markup);
  candidate.set_sharing(markup);
  Prove(candidate);
  Add("other" + markup, "other" + markup);
  Publish(program_, markup, "// <b> caf\xe9\r\nf(\"<b>\", a<b>c);\r\n");
  ASSERT_EQ(Triage(FirstRace(), "open", markup), 303);
  ASSERT_TRUE(CreateToken(*database, "shop", VIEWER, markup).ok());
  for (const std::string& path : std::vector<std::string>{"", "/races", FirstRace(),
                                                          "/candidates/" + FormatId(candidate.id()),
                                                          "/compare", "/settings"}) {
    const std::string html = Html(path, {{"q", "<b>"}});
    EXPECT_THAT(html, HasSubstr("&lt;b&gt;&quot;&apos;{{ 1 }}")) << path;
    EXPECT_THAT(html, Not(HasSubstr("<b>"))) << path;
  }
  EXPECT_EQ(Api(FirstRace())["race"]["first"]["source"].size(), 2);
}

TEST_F(PagesTest, MarksTheLineOfEachAccess) {
  Prove(Add("counter"));
  Publish(program_, "1.0", "counter = 1;\nuse(counter);\n");
  EXPECT_THAT(Html(FirstRace()), HasSubstr(R"(<div class="hit"><span class="line-number">2<)"));
}

TEST_F(PagesTest, ComparesBuildsWithoutCallingAMissAFix) {
  for (const char* name : {"stays", "gone", "clean", "missed"}) Prove(Add(name));
  Publish(program_, "1.0");
  StartNextBuild();
  Prove(Add("fresh"));
  Prove(Add("stays"));
  Add("missed");
  const Candidate& clean = Add("clean");
  Publish(program_, "1.1");
  Send(std::vector(30, Unshared(clean)), 3);
  Fold();
  const auto names = [this](const char* change) {
    std::vector<std::string> found;
    const Json changes = Api("/compare")["changes"];
    for (const Json& row : changes[change]["races"]) found.push_back(row["summary"]["location"]);
    return found;
  };
  EXPECT_THAT(names("new"), ElementsAre("fresh"));
  EXPECT_THAT(names("remaining"), ElementsAre("stays"));
  EXPECT_THAT(names("fixed"), ElementsAre("gone", "clean"));
  EXPECT_THAT(names("unseen"), ElementsAre("missed"));
  EXPECT_EQ(Api("")["racesByDay"].back()["races"], 5);
}

TEST_F(PagesTest, TriageFollowsARaceAndNoticesItsReturn) {
  Prove(Add("counter"));
  Publish(program_, "1.0");
  ASSERT_EQ(Triage(FirstRace(), "confirmed"), 303);
  ASSERT_EQ(Triage(FirstRace(), "fixed", "took the lock\r\n"), 303);
  EXPECT_EQ(Api("/races")["races"][0]["regressed"], false);
  StartNextBuild();
  Prove(Add("counter"));
  Publish(program_, "1.1");
  const Json race = Api(FirstRace());
  EXPECT_EQ(race["triage"]["state"], "fixed");
  EXPECT_EQ(race["triage"]["history"].size(), 2);
  EXPECT_EQ(race["triage"]["history"][0]["comment"], "took the lock");
  EXPECT_EQ(race["provenIn"].size(), 2);
  EXPECT_EQ(Api("/races")["races"][0]["regressed"], true);
}

TEST_F(PagesTest, BuildsFixARaceAndBringItBackWithNoTriage) {
  Prove(Add("counter"));
  Publish(program_, "1.0");
  const std::string race = FirstRace();
  EXPECT_EQ(Api(race)["history"][0]["state"], "OPEN");
  StartNextBuild();
  Publish(program_, "1.1");
  EXPECT_EQ(Api(race)["history"][0]["state"], "FIXED");
  EXPECT_THAT(Html(race), HasSubstr(">1.1</a>"));
  StartNextBuild();
  Prove(Add("counter"));
  Prove(Add("fresh"));
  Publish(program_, "1.2");
  EXPECT_EQ(Api(race)["history"][0]["state"], "REGRESSED");
  const Json listed = Api("/races")["races"];
  EXPECT_EQ(listed[0]["regressed"], true);
  EXPECT_EQ(listed[1]["regressed"], false);
}

TEST_F(PagesTest, WithdrawnEvidenceTakesItsRacesAway) {
  Prove(Add("counter"));
  Publish(program_, "1.0");
  const HttpFields form = {{"revoke", Api("/testers")["testers"][0]["id"]}, {"withdraw", "on"}};
  ASSERT_EQ(Ask(admin, {.method = "POST", .path = "/p/shop/testers", .params = form}).status, 303);
  Fold();
  EXPECT_EQ(Api("/races")["raceCount"], 0);
}

TEST_F(PagesTest, RefusesBadRequestsWithTheirCause) {
  Prove(Add("counter"));
  Publish(program_, "1.0");
  const auto status = [this](const std::string& path, HttpFields params = {}) {
    return Ask(admin, {.path = "/p/shop" + path, .params = std::move(params)}).status;
  };
  EXPECT_EQ(status("/races", {{"verdict", "MAYBE"}}), 400);
  EXPECT_EQ(status("/races", {{"page", "0"}}), 400);
  EXPECT_EQ(status("/races", {{"q", "\xff"}}), 400);
  EXPECT_EQ(status("/races", {{"q", std::string("a\0b", 3)}}), 400);
  EXPECT_EQ(status("/races", {{"build", "0123456789abcdef"}}), 404);
  EXPECT_EQ(status("/races/0123456789abcdef"), 404);
  EXPECT_EQ(status("/races/ID"), 404);
  EXPECT_EQ(status("/candidates/0123456789abcdef"), 404);
  EXPECT_EQ(Triage("/races/0123456789abcdef", "fixed"), 404);
  EXPECT_EQ(Triage(FirstRace(), "solved"), 400);
  EXPECT_EQ(Triage(FirstRace(), "fixed", std::string(5000, 'x')), 400);
}

}  // namespace
}  // namespace racehive
