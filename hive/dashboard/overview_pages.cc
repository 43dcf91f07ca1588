// The list of projects, a project's overview, and the steps to get started.

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hive/dashboard/pages.h"

namespace racehive::dashboard {
namespace {

constexpr size_t kChartedBuilds = 8;
constexpr int kTopRaces = 5;

// A hive that listens on every interface is reached by the name that the visitor used.
std::string HiveAddress(const Visit& visit) {
  const std::string& address = visit.options.grpc_address;
  if (!address.starts_with("0.0.0.0:") && !address.starts_with("[::]:")) return address;
  std::string_view host = visit.request.Header("host");
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  return absl::StrCat(host, address.substr(address.rfind(':')));
}

absl::StatusOr<Json> RacesByBuild(const Visit& visit, std::span<const Build> builds) {
  builds = builds.first(std::min(builds.size(), kChartedBuilds));
  Json keys = Json::array();
  for (const Build& build : builds) keys.push_back(build.key);
  RH_ASSIGN_OR_RETURN(const Json counts, visit.Query("races_by_build", {keys}));
  Json chart = Json::array();
  for (const Build& build : builds) {
    Json& bar = chart.emplace_back(build.info);
    bar.update({{"races", 0}, {"harmful", 0}});
    for (const Json& count : counts) {
      if (count["key"] == build.key) bar.update(count);
    }
    bar.erase("key");
  }
  return chart;
}

}  // namespace

absl::StatusOr<View> ProjectsPage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const Json projects, visit.Query("projects", {visit.who.project}));
  return View{"projects", {{"projects", projects}, {"hive", HiveAddress(visit)}}};
}

View StartPage(const Visit& visit) {
  return {"start", {{"build", nullptr}, {"hive", HiveAddress(visit)}}};
}

absl::StatusOr<View> OverviewPage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const std::vector<Build> builds, visit.Builds(visit.Param("build")));
  if (builds.empty()) return StartPage(visit);
  const Build& build = Pick(builds, visit.Param("build"));

  RH_ASSIGN_OR_RETURN(const Json totals, visit.Query("totals", {visit.project, build.key}));
  if (totals.empty()) return absl::NotFoundError("the build has been deleted");
  Json data = totals[0];
  data.update({{"build", build.info}, {"builds", Infos(builds)}, {"hive", HiveAddress(visit)}});
  Json& verdicts = data["verdicts"];
  for (const Verdict verdict : kVerdictOrder) verdicts[Verdict_Name(verdict)] = 0;
  RH_ASSIGN_OR_RETURN(const Json counts, visit.Query("verdicts", {build.key}));
  verdicts.update(counts[0]["verdicts"]);
  data["unreachedFiles"] = counts[0]["unreachedFiles"];

  // Those that are suppressed come after these.
  const int top = std::min(kTopRaces, data["races"].get<int>() + data["violations"].get<int>());
  RH_ASSIGN_OR_RETURN(data["topRaces"],
                      visit.Query("races", {visit.project, build.key, "", "", "", "", top, 0, ""}));
  RH_ASSIGN_OR_RETURN(data["racesByDay"], visit.Query("races_by_day", {visit.project}));
  RH_ASSIGN_OR_RETURN(data["racesByBuild"], RacesByBuild(visit, builds));
  return View{"overview", std::move(data)};
}

}  // namespace racehive::dashboard
