#include "hive/dashboard/pages.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hive/dashboard/queries.h"

namespace racehive::dashboard {
namespace {

constexpr int kListedBuilds = 100;
constexpr int64_t kMaxPage = 1'000'000;

}  // namespace

absl::StatusOr<Json> Visit::Query(std::string_view name, const std::vector<Json>& arguments) const {
  return Rows(database, kPagesSql, name, arguments);
}

absl::StatusOr<std::vector<Build>> Visit::Builds(std::string_view id) const {
  const std::optional<uint64_t> wanted = ParseId(id);
  RH_ASSIGN_OR_RETURN(
      Json rows, Query("builds", {project, kListedBuilds, wanted ? StoredId(*wanted) : Json()}));
  std::vector<Build> builds;
  bool found = id.empty();
  for (Json& row : rows) {
    found = found || row["id"] == id;
    const int64_t key = row["key"];
    row.erase("key");
    builds.push_back({.key = key, .info = std::move(row)});
  }
  if (!found) return absl::NotFoundError(absl::StrCat("the project has no build '", id, "'"));
  return builds;
}

std::string Visit::Param(std::string_view name) const {
  return std::string(absl::StripAsciiWhitespace(request.Param(name)));
}

absl::StatusOr<std::string> Visit::Choice(std::string_view name,
                                          const std::vector<std::string_view>& allowed) const {
  std::string value = Param(name);
  if (value.empty() || std::ranges::contains(allowed, value)) return value;
  return absl::InvalidArgumentError(
      absl::StrCat(name, " must be one of ", absl::StrJoin(allowed, ", ")));
}

absl::StatusOr<int64_t> Visit::PageNumber() const {
  const std::string text = Param("page");
  int64_t page = 1;
  if (text.empty() || (absl::SimpleAtoi(text, &page) && page >= 1 && page <= kMaxPage)) return page;
  return absl::InvalidArgumentError(absl::StrCat("page must be a number from 1 to ", kMaxPage));
}

Json Visit::Pager(int64_t page, bool more) const {
  const auto link = [this](int64_t to) {
    HttpFields fields = request.params;
    fields["page"] = absl::StrCat(to);
    return QueryString(fields);
  };
  return {{"page", page},
          {"previous", page > 1 ? Json(link(page - 1)) : Json()},
          {"next", more ? Json(link(page + 1)) : Json()}};
}

std::string Visit::Origin() const {
  // Behind a proxy that ends TLS, only the browser knows the scheme.
  if (!request.Header("origin").empty()) return std::string(request.Header("origin"));
  return absl::StrCat(options.secure_cookies ? "https://" : "http://", request.Header("host"));
}

const Build& Pick(const std::vector<Build>& builds, std::string_view id) {
  return *std::ranges::find_if(
      builds, [id](const Build& build) { return id.empty() || build.info["id"] == id; });
}

Json Infos(const std::vector<Build>& builds) {
  Json infos = Json::array();
  for (const Build& build : builds) infos.push_back(build.info);
  return infos;
}

}  // namespace racehive::dashboard
