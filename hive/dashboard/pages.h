// Each page is a function from a visit to JSON, which a template renders or the API returns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hive/core/report.h"
#include "hive/dashboard/dashboard.h"
#include "hive/dashboard/rows.h"
#include "hive/store/tokens.h"

namespace racehive::dashboard {

inline constexpr int kPageSize = 50;

struct Build {
  // builds.id
  int64_t key = 0;
  Json info;
};

// A request by someone who has the right to make it.
struct Visit {
  // A statement of sql/pages.sql.
  absl::StatusOr<Json> Query(std::string_view name, const std::vector<Json>& arguments) const;

  // The project's recent builds and the one with this id, newest first. NotFound if there is an id
  // and no such build.
  absl::StatusOr<std::vector<Build>> Builds(std::string_view id) const;

  // The parameter without the spaces around it.
  std::string Param(std::string_view name) const;
  // The same, if it is empty or one of `allowed`.
  absl::StatusOr<std::string> Choice(std::string_view name,
                                     const std::vector<std::string_view>& allowed) const;
  // From 1.
  absl::StatusOr<int64_t> PageNumber() const;
  // Links to the pages before and after this one, with every other parameter kept.
  Json Pager(int64_t page, bool more) const;

  // "https://hive.example:8080", as the visitor reached it.
  std::string Origin() const;

  const HttpRequest& request;
  const DashboardOptions& options;
  Database& database;
  Principal who;
  int64_t project = 0;
  std::string project_name;
  // The race or candidate that the path names.
  uint64_t subject = 0;
};

// The build with this id, or the newest if `id` is empty. It must be in `builds`.
const Build& Pick(const std::vector<Build>& builds, std::string_view id);
Json Infos(const std::vector<Build>& builds);

struct View {
  // The name of a template. Empty after a form that leads back to the page it was on.
  std::string page;
  Json data = Json::object();
};

absl::StatusOr<View> ProjectsPage(const Visit& visit);
absl::StatusOr<View> OverviewPage(const Visit& visit);
// What stands in for the others until a build is published.
View StartPage(const Visit& visit);

absl::StatusOr<View> ListPage(const Visit& visit);
absl::StatusOr<View> ComparePage(const Visit& visit);

absl::StatusOr<View> RacePage(const Visit& visit);
absl::StatusOr<View> CandidatePage(const Visit& visit);
absl::StatusOr<View> TriageForm(const Visit& visit);

absl::StatusOr<View> TestersPage(const Visit& visit);
absl::StatusOr<View> RevokeTesterForm(const Visit& visit);
absl::StatusOr<View> SettingsPage(const Visit& visit);
absl::StatusOr<View> CreateTokenForm(const Visit& visit);
absl::StatusOr<View> RevokeTokenForm(const Visit& visit);
absl::StatusOr<View> WebhookForm(const Visit& visit);

}  // namespace racehive::dashboard
