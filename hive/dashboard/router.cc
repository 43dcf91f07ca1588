#include "hive/dashboard/router.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/fingerprint.h"
#include "base/status_macros.h"
#include "hive/dashboard/assets.h"

namespace racehive::dashboard {
namespace {

struct Route {
  std::string_view method;
  std::string_view path;
  Right right;
  absl::StatusOr<View> (*page)(const Visit&);
  // After a form: the path, under the project, to go back to. Null for the form's own.
  const char* back = nullptr;
};

constexpr Route kRoutes[] = {
    {"GET", "/", Right::kRead, ProjectsPage},
    {"GET", "/p/NAME", Right::kRead, OverviewPage},
    {"GET", "/p/NAME/races", Right::kRead, ListPage},
    {"GET", "/p/NAME/races/ID", Right::kRead, RacePage},
    {"POST", "/p/NAME/races/ID", Right::kPublish, TriageForm},
    {"GET", "/p/NAME/candidates/ID", Right::kRead, CandidatePage},
    {"POST", "/p/NAME/candidates/ID", Right::kPublish, TriageForm},
    {"GET", "/p/NAME/compare", Right::kRead, ComparePage},
    {"GET", "/p/NAME/testers", Right::kRead, TestersPage},
    {"POST", "/p/NAME/testers", Right::kAdminister, RevokeTesterForm},
    {"GET", "/p/NAME/settings", Right::kAdminister, SettingsPage},
    {"POST", "/p/NAME/settings", Right::kAdminister, CreateTokenForm},
    {"POST", "/p/NAME/tokens", Right::kAdminister, RevokeTokenForm, "/settings"},
    {"POST", "/p/NAME/webhook", Right::kAdminister, WebhookForm, "/settings"},
};

struct Asset {
  std::string_view path;
  const char* content_type;
  const std::string_view* contents;
};

constexpr Asset kAssets[] = {
    {"/assets/dashboard.css", "text/css; charset=utf-8", &kStyleSheet},
    {"/assets/dashboard.js", "text/javascript; charset=utf-8", &kScript},
    {"/assets/logo.svg", "image/svg+xml", &kLogo},
};

bool IsApi(const HttpRequest& request) {
  return request.path == "/api" || request.path.starts_with("/api/");
}

// Assets are asked for with this, so that browsers may keep them for good.
const std::string& AssetVersion() {
  static const auto* const version = new std::string(FormatId(
      Combine(Combine(Fingerprint(kStyleSheet), Fingerprint(kScript)), Fingerprint(kLogo))));
  return *version;
}

int HttpStatus(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

HttpResponse Redirect(std::string location) {
  return {.status = 303, .headers = {{"Location", std::move(location)}}};
}

HttpResponse AsJson(const Json& data, int status = 200) {
  return {.status = status, .content_type = "application/json", .body = Dump(data, 1) + "\n"};
}

// Signing in leads on only to a page of ours.
std::string LocalPath(std::string_view next) {
  const bool local = next.starts_with("/p/") && std::ranges::all_of(next, absl::ascii_isgraph);
  return std::string(local ? next : "/");
}

// Takes the project and the id out of the path, and leaves the pattern of a route.
std::string ParsePath(std::string_view path, Visit& visit) {
  std::vector<std::string_view> parts = absl::StrSplit(path, '/', absl::SkipEmpty());
  if (parts.size() >= 2 && parts[0] == "p") visit.project_name = std::exchange(parts[1], "NAME");
  if (parts.size() == 4) {
    const std::optional<uint64_t> id = ParseId(std::exchange(parts[3], "ID"));
    if (!id) return "";
    visit.subject = *id;
  }
  return absl::StrCat("/", absl::StrJoin(parts, "/"));
}

}  // namespace

Router::Router(Database& database, DashboardOptions options)
    : database_(database),
      options_(std::move(options)),
      sessions_(database, options_.secure_cookies) {}

HttpResponse Router::Handle(const HttpRequest& request) const {
  Json frame = {{"assets", AssetVersion()}, {"user", nullptr}, {"project", nullptr}};
  absl::StatusOr<HttpResponse> answer = Dispatch(request, frame);
  HttpResponse response =
      answer.ok() ? *std::move(answer) : Refuse(request, answer.status(), frame);
  response.headers.insert({
      {"Cache-Control", "no-store"},
      {"Content-Security-Policy",
       "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
       "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
  });
  return response;
}

absl::StatusOr<HttpResponse> Router::Dispatch(const HttpRequest& request, Json& frame) const {
  if (const auto* asset = std::ranges::find(kAssets, request.path, &Asset::path);
      asset != std::end(kAssets)) {
    return HttpResponse{.content_type = asset->content_type,
                        .headers = {{"Cache-Control", "max-age=31536000, immutable"}},
                        .body = std::string(*asset->contents)};
  }
  const auto has_nul = [](std::string_view text) { return text.contains('\0'); };
  if (has_nul(request.path) ||
      std::ranges::any_of(request.params, has_nul, &HttpFields::value_type::second)) {
    return absl::InvalidArgumentError("the request holds a NUL byte");
  }
  if (request.method == "POST") RH_RETURN_IF_ERROR(CheckSameOrigin(request));
  if (request.path == "/signin") return SignIn(request, frame);

  RH_ASSIGN_OR_RETURN(const Visitor visitor, sessions_.Identify(request));
  frame["user"] = {{"name", visitor.who.token.name()},
                   {"csrf", visitor.csrf},
                   {"mayTriage", CheckRight(visitor.who, Right::kPublish).ok()},
                   {"mayAdminister", CheckRight(visitor.who, Right::kAdminister).ok()}};
  if (request.path == "/signout" && request.method == "POST") {
    HttpResponse response = Redirect("/signin");
    RH_ASSIGN_OR_RETURN(response.headers["Set-Cookie"], sessions_.SignOut(request));
    return response;
  }
  return Serve(request, visitor, frame);
}

absl::StatusOr<HttpResponse> Router::Serve(const HttpRequest& request, const Visitor& visitor,
                                           Json& frame) const {
  Visit visit{.request = request, .options = options_, .database = database_, .who = visitor.who};
  const std::string pattern =
      ParsePath(absl::StripPrefix(request.path, IsApi(request) ? "/api" : ""), visit);
  const Route* const route = std::ranges::find_if(kRoutes, [&](const Route& known) {
    return known.method == request.method && known.path == pattern;
  });
  if (route == std::end(kRoutes)) return absl::NotFoundError("there is no such page");

  if (route->page == TriageForm && frame["user"]["mayTriage"] == false) {
    return absl::PermissionDeniedError("triage needs a ci or admin token");
  }
  RH_RETURN_IF_ERROR(CheckRight(visit.who, route->right));
  if (!visit.project_name.empty()) {
    RH_ASSIGN_OR_RETURN(visit.project,
                        Authorize(database_, visit.who, route->right, visit.project_name));
    frame["project"] = visit.project_name;
  }
  RH_ASSIGN_OR_RETURN(View view, route->page(visit));
  LOG_IF(INFO, request.method == "POST")
      << "POST " << request.path << " by " << Describe(visit.who);
  if (IsApi(request)) return AsJson(view.data);

  if (view.page.empty()) {
    std::string back = absl::StrCat("/p/", visit.project_name);
    if (route->back != nullptr) return Redirect(back + route->back);
    back += absl::StripSuffix(absl::StripPrefix(pattern, "/p/NAME"), "ID");
    if (pattern.ends_with("ID")) back += FormatId(visit.subject);
    return Redirect(back + QueryString({{"build", visit.Param("build")}}));
  }
  if (view.page == "projects" && view.data["projects"].size() == 1) {
    return Redirect(absl::StrCat("/p/", view.data["projects"][0]["name"].get<std::string>()));
  }
  return Show(std::move(view), frame);
}

HttpResponse Router::SignIn(const HttpRequest& request, Json& frame) const {
  const std::string next = LocalPath(request.Param("next"));
  View view{"signin", {{"next", next}, {"error", nullptr}}};
  if (request.method != "POST") {
    // A link must not silently swap one's session for another's.
    view.data["signedIn"] = sessions_.Identify(request).ok();
    return Show(std::move(view), frame);
  }
  const absl::StatusOr<std::string> cookie = sessions_.SignIn(request.Param("token"));
  if (!cookie.ok()) {
    view.data.update({{"error", cookie.status().message()}, {"signedIn", false}});
    return Show(std::move(view), frame, HttpStatus(cookie.status()));
  }
  HttpResponse response = Redirect(next);
  response.headers["Set-Cookie"] = *cookie;
  return response;
}

HttpResponse Router::Refuse(const HttpRequest& request, const absl::Status& status,
                            Json& frame) const {
  const int code = HttpStatus(status);
  std::string_view message = status.message();
  if (code >= 500) {
    LOG(ERROR) << "dashboard: " << status.message();
    message = "the hive cannot answer now; its log says why";
  }
  if (IsApi(request)) return AsJson({{"error", message}}, code);
  if (code == 401) {
    const bool returns = request.method == "GET" && request.path != "/";
    return Redirect(
        "/signin" +
        QueryString({{"next", returns ? request.path + QueryString(request.params) : ""}}));
  }
  return Show({"error", {{"status", code}, {"message", message}}}, frame, code);
}

HttpResponse Router::Show(View view, const Json& frame, int status) const {
  view.data.update(frame);
  view.data["page"] = view.page;
  absl::StatusOr<std::string> html = renderer_.Render(view.page, view.data);
  if (html.ok()) return {.status = status, .body = *std::move(html)};
  LOG(ERROR) << "dashboard: " << html.status().message();
  return {.status = 500, .content_type = "text/plain", .body = "The page could not be made.\n"};
}

}  // namespace racehive::dashboard
