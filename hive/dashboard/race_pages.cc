// The pages of one race and of one candidate, and their triage.

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "google/protobuf/json/json.h"
#include "hive/core/report_words.h"
#include "hive/dashboard/highlight.h"
#include "hive/dashboard/pages.h"
#include "hive/store/candidate_lists.h"

namespace racehive::dashboard {
namespace {

constexpr uint32_t kRaceContextLines = 6;
constexpr uint32_t kSiteContextLines = 2;
constexpr int kSitesOnPage = 20;
constexpr size_t kMaxCommentBytes = 4000;

absl::StatusOr<Json> ToJson(const google::protobuf::Message& message) {
  std::string text;
  RH_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      message, &text, {.always_print_fields_with_no_presence = true}));
  return Json::parse(text);
}

// Reads each of a build's files once.
class Sources {
 public:
  Sources(Database& database, int64_t build) : database_(database), build_(build) {}

  // Gives `place` the highlighted lines around its own; none if the file was not published.
  absl::Status AddTo(Json& place, uint32_t context) {
    const auto [file, added] = files_.try_emplace(place["file"]);
    if (added) {
      absl::StatusOr<std::string> contents = LoadSource(database_, build_, file->first);
      if (!contents.ok() && !absl::IsNotFound(contents.status())) return contents.status();
      file->second = std::move(contents).value_or("");
    }
    const uint32_t middle = place["line"];
    Json& lines = place["source"] = Json::array();
    for (const SourceLine& line :
         Highlight(file->second, middle - std::min(middle, context), middle + context)) {
      Json tokens = Json::array();
      for (const Token& token : line.tokens) {
        tokens.push_back({{"kind", token.kind}, {"text", token.text}});
      }
      lines.push_back({{"number", line.number}, {"tokens", std::move(tokens)}});
    }
    return absl::OkStatus();
  }

 private:
  Database& database_;
  int64_t build_;
  std::map<std::string, std::string> files_;
};

absl::StatusOr<Json> Triage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const Json history,
                      visit.Query("triage_history", {visit.project, StoredId(visit.subject)}));
  return Json{{"state", history.empty() ? "open" : history[0]["state"]}, {"history", history}};
}

absl::Status Annotate(const AccessReport& access, Sources& sources, Json& json) {
  json["description"] = words::Access(access);
  json["threadName"] = words::Thread(access);
  for (int i = 0; i < access.locks_size(); ++i) {
    json["locks"][i]["description"] = words::Lock(access.locks(i));
  }
  return sources.AddTo(json, kRaceContextLines);
}

}  // namespace

absl::StatusOr<View> RacePage(const Visit& visit) {
  const Json id = StoredId(visit.subject);
  RH_ASSIGN_OR_RETURN(const Json sightings, visit.Query("builds_of_race", {visit.project, id}));
  if (sightings.empty()) return absl::NotFoundError("the project has no such race");
  std::string build_id = visit.Param("build");
  if (build_id.empty()) build_id = sightings[0]["id"];
  RH_ASSIGN_OR_RETURN(const std::vector<Build> builds, visit.Builds(build_id));
  const Build& build = Pick(builds, build_id);
  RH_ASSIGN_OR_RETURN(const Json rows, visit.Query("race", {build.key, id}));
  if (rows.empty()) return absl::NotFoundError("this race has not been proven in this build");

  CandidateReport candidate;
  const Json::binary_t& stored = rows[0]["report"].get_binary();
  if (!candidate.ParseFromArray(stored.data(), static_cast<int>(stored.size())) ||
      candidate.races().empty()) {
    return absl::DataLossError("a stored race is damaged");
  }
  RaceReport race = candidate.races(0);
  words::FoldLibraryFrames(*race.mutable_first());
  words::FoldLibraryFrames(*race.mutable_second());
  candidate.clear_races();

  Json data = {{"build", build.info},
               {"provenIn", Json::array()},
               {"firstSeen", race.first_seen()},
               {"lastSeen", race.last_seen()},
               {"proof", words::Of(race.proof())}};
  RH_ASSIGN_OR_RETURN(data["candidate"], ToJson(candidate));
  RH_ASSIGN_OR_RETURN(data["race"], ToJson(race));
  RH_ASSIGN_OR_RETURN(data["triage"], Triage(visit));
  RH_ASSIGN_OR_RETURN(
      data["history"],
      visit.Query("history", {visit.project, StoredId(ParseId(candidate.id()).value_or(0))}));
  data["race"]["harm"] = Harm_Name(race.harm());
  Sources sources(visit.database, build.key);
  RH_RETURN_IF_ERROR(Annotate(race.first(), sources, data["race"]["first"]));
  RH_RETURN_IF_ERROR(Annotate(race.second(), sources, data["race"]["second"]));
  for (const Json& sighting : sightings) {
    data["firstSeen"] = std::min(data["firstSeen"], sighting["firstSeen"]);
    data["lastSeen"] = std::max(data["lastSeen"], sighting["lastSeen"]);
    for (const Build& listed : builds) {
      if (listed.info["id"] == sighting["id"]) data["provenIn"].push_back(listed.info);
    }
  }
  if (race.proof() == CONFINEMENT) {
    data["ownership"] = words::Ownership(race.first());
    return View{"violation", std::move(data)};
  }
  const std::string program = build.info["program"];
  data["replay"] = absl::StrCat("racehive run --replay ", race.id(), " -- ",
                                program.empty() ? "PROGRAM" : "./" + words::ShellWord(program));
  return View{"race", std::move(data)};
}

absl::StatusOr<View> CandidatePage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const int64_t page, visit.PageNumber());
  RH_ASSIGN_OR_RETURN(const std::vector<Build> builds, visit.Builds(visit.Param("build")));
  if (builds.empty()) return absl::NotFoundError("the project has no published build");
  const Build& build = Pick(builds, visit.Param("build"));
  RH_ASSIGN_OR_RETURN(OneCandidate one, LoadCandidate(visit.database, build.key, visit.subject));
  const BuildIndex index(std::move(one.list));
  RH_ASSIGN_OR_RETURN(BuildTally tallies, LoadTally(visit.database, build.key, {visit.subject}));
  const CandidateTally& tally = (*tallies.mutable_candidates())[visit.subject];

  CandidateReport report =
      Reporter(index, {}).Describe(index.list().candidates(0), tally, kCrowdRules);
  report.set_rank(one.rank);
  auto& sites = *report.mutable_sites();
  const int site_count = sites.size();
  const int skipped = static_cast<int>(std::min<int64_t>((page - 1) * kSitesOnPage, site_count));
  sites.DeleteSubrange(0, skipped);
  const bool more = sites.size() > kSitesOnPage;
  if (more) sites.DeleteSubrange(kSitesOnPage, sites.size() - kSitesOnPage);
  // These depend on lines outside the candidate.
  for (SiteReport& site : sites) site.clear_violation_id();

  Json data = {{"build", build.info},
               {"confined", index.list().candidates(0).confined()},
               {"siteCount", site_count},
               {"pager", visit.Pager(page, more)},
               {"evidence",
                {{"trials", tally.trials()},
                 {"reached", tally.reached().trials()},
                 {"testers", tally.reached().testers_size()},
                 {"neverShared", tally.never_shared()},
                 {"orderedWhenSteered", tally.ordered_when_steered()},
                 {"suspected", tally.suspected()}}}};
  RH_ASSIGN_OR_RETURN(data["candidate"], ToJson(report));
  RH_ASSIGN_OR_RETURN(data["triage"], Triage(visit));
  RH_ASSIGN_OR_RETURN(data["races"], visit.Query("races_of_candidate", {visit.project, build.key,
                                                                        StoredId(visit.subject)}));
  Sources sources(visit.database, build.key);
  for (Json& site : data["candidate"]["sites"]) {
    site["declares"] = words::Declaration(site["call"].get<std::string>());
    RH_RETURN_IF_ERROR(sources.AddTo(site, kSiteContextLines));
  }
  return View{"candidate", std::move(data)};
}

absl::StatusOr<View> TriageForm(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const std::string state,
                      visit.Choice("state", {"open", "confirmed", "intended", "fixed"}));
  if (state.empty()) return absl::InvalidArgumentError("triage needs a state");
  const std::string comment = absl::StrReplaceAll(visit.Param("comment"), {{"\r\n", "\n"}});
  if (comment.size() > kMaxCommentBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a comment holds at most ", kMaxCommentBytes, " bytes"));
  }
  RH_ASSIGN_OR_RETURN(const Json added,
                      visit.Query("triage", {visit.project, StoredId(visit.subject), state, comment,
                                             visit.who.token.name()}));
  if (added.empty()) return absl::NotFoundError("the project has no such race or candidate");
  RH_ASSIGN_OR_RETURN(const Json triage, Triage(visit));
  return View{.data = {{"triage", triage}}};
}

}  // namespace racehive::dashboard
