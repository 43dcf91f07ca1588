// The list of races and candidates, and the comparison of two builds.

#include <algorithm>
#include <optional>

#include "base/status_macros.h"
#include "hive/dashboard/pages.h"

namespace racehive::dashboard {
namespace {

constexpr int kComparedRaces = 200;

// The release before `head` of the same program, on the same branch if there is one.
const Build& Predecessor(const std::vector<Build>& builds, const Build& head) {
  const Build* fallback = &head;
  for (const Build* build = &head + 1; build != builds.data() + builds.size(); ++build) {
    if (build->info["program"] != head.info["program"]) continue;
    if (build->info["branch"] == head.info["branch"]) return *build;
    if (fallback == &head) fallback = build;
  }
  return *fallback;
}

}  // namespace

absl::StatusOr<View> ListPage(const Visit& visit) {
  std::vector<std::string_view> verdicts;
  for (const Verdict verdict : kVerdictOrder) verdicts.push_back(Verdict_Name(verdict));
  RH_ASSIGN_OR_RETURN(const std::string verdict, visit.Choice("verdict", verdicts));
  RH_ASSIGN_OR_RETURN(const std::string harm,
                      visit.Choice("harm", {"ANY", "CRASH", "HANG", "NO_HARM"}));
  RH_ASSIGN_OR_RETURN(const std::string triage,
                      visit.Choice("triage", {"open", "confirmed", "intended", "fixed"}));
  RH_ASSIGN_OR_RETURN(const int64_t page, visit.PageNumber());
  const std::string file = visit.Param("file");
  const std::string search = visit.Param("q");
  RH_ASSIGN_OR_RETURN(const std::vector<Build> builds, visit.Builds(visit.Param("build")));
  if (builds.empty()) return StartPage(visit);
  const Build& build = Pick(builds, visit.Param("build"));

  // The pages run through the races, and then through the candidates that have none.
  const int64_t offset = (page - 1) * kPageSize;
  const auto find_races = [&](int64_t limit, int64_t skip) {
    return visit.Query(
        "races", {visit.project, build.key, harm, file, triage, search, limit, skip, verdict});
  };
  Json races = Json::array();
  int64_t race_count = 0;
  int64_t violations = 0;
  int64_t suppressed = 0;
  const bool only_proven = verdict == "TRUE_RACE" || verdict == "VIOLATED";
  if (verdict.empty() || only_proven) {
    RH_ASSIGN_OR_RETURN(races, find_races(kPageSize, offset));
    RH_ASSIGN_OR_RETURN(const Json counted, races.empty() && offset > 0 ? find_races(1, 0) : races);
    if (!counted.empty()) {
      race_count = counted[0]["total"];
      violations = counted[0]["violations"];
      suppressed = counted[0]["suppressed"];
    }
  }
  bool more = race_count > offset + kPageSize;

  Json candidates = Json::array();
  if (!more && !only_proven && (harm.empty() || harm == "NO_HARM")) {
    const size_t room = kPageSize - races.size();
    const std::optional<uint64_t> id = ParseId(search);
    RH_ASSIGN_OR_RETURN(
        candidates,
        visit.Query("unproven",
                    {visit.project, build.key, verdict, file, triage, search, room + 1,
                     std::max<int64_t>(offset - race_count, 0), id ? StoredId(*id) : Json()}));
    more = candidates.size() > room;
    if (more) candidates.erase(room);
  }
  const Json filters = {
      {"verdict", verdict}, {"harm", harm}, {"triage", triage}, {"file", file}, {"q", search}};
  return View{"list",
              {{"build", build.info},
               {"builds", Infos(builds)},
               {"filters", filters},
               {"races", races},
               {"raceCount", race_count - violations - suppressed},
               {"suppressedCount", suppressed},
               {"violationCount", violations},
               {"candidates", candidates},
               {"pager", visit.Pager(page, more)}}};
}

absl::StatusOr<View> ComparePage(const Visit& visit) {
  const std::string base_id = visit.Param("base");
  RH_ASSIGN_OR_RETURN(std::vector<Build> builds, visit.Builds(visit.Param("head")));
  if (builds.empty()) return StartPage(visit);
  const Build head = Pick(builds, visit.Param("head"));
  Build base = Predecessor(builds, Pick(builds, visit.Param("head")));
  if (!base_id.empty()) {
    RH_ASSIGN_OR_RETURN(const std::vector<Build> with_base, visit.Builds(base_id));
    base = Pick(with_base, base_id);
    if (!std::ranges::contains(builds, base.key, &Build::key)) builds.push_back(base);
  }

  Json changes;
  for (const char* change : {"new", "fixed", "remaining", "unseen"}) {
    changes[change] = {{"total", 0}, {"races", Json::array()}};
  }
  RH_ASSIGN_OR_RETURN(Json rows,
                      visit.Query("compare", {visit.project, base.key, head.key, kComparedRaces}));
  for (Json& row : rows) {
    Json& group = changes[row["change"].get<std::string>()];
    group["total"] = row["total"];
    group["races"].push_back(std::move(row));
  }
  return View{
      "compare",
      {{"base", base.info}, {"head", head.info}, {"builds", Infos(builds)}, {"changes", changes}}};
}

}  // namespace racehive::dashboard
