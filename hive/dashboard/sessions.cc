#include "hive/dashboard/sessions.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "hive/dashboard/queries.h"
#include "hive/dashboard/rows.h"
#include "hive/store/secrets.h"

namespace racehive::dashboard {
namespace {

constexpr int kSessionSeconds = 14 * 24 * 60 * 60;

Json HashOf(std::string_view cookie) {
  const std::string digest = Sha256(cookie);
  return Json::binary({digest.begin(), digest.end()});
}

}  // namespace

absl::StatusOr<Visitor> Sessions::Identify(const HttpRequest& request) const {
  Visitor visitor;
  constexpr std::string_view kBearer = "Bearer ";
  const std::string_view authorization = request.Header("authorization");
  if (absl::StartsWithIgnoreCase(authorization, kBearer)) {
    const std::string_view token = absl::StripAsciiWhitespace(authorization.substr(kBearer.size()));
    RH_ASSIGN_OR_RETURN(visitor.who, Authenticate(database_, token));
    return visitor;
  }
  const std::string_view cookie = CookieOf(request);
  RH_ASSIGN_OR_RETURN(const Json rows, Rows(database_, kSessionsSql, "find", {HashOf(cookie)}));
  if (rows.empty()) return absl::UnauthenticatedError("sign in, or send a token as a Bearer");
  RH_ASSIGN_OR_RETURN(visitor.who, FindPrincipal(database_, rows[0]["token"]));
  visitor.csrf = absl::BytesToHexString(Sha256(absl::StrCat("csrf ", cookie)));
  // Comparing digests leaks nothing through time.
  if (request.method == "POST" && Sha256(request.Param("csrf")) != Sha256(visitor.csrf)) {
    return absl::PermissionDeniedError("this form is out of date: go back and reload the page");
  }
  return visitor;
}

absl::StatusOr<std::string> Sessions::SignIn(std::string_view token) const {
  RH_ASSIGN_OR_RETURN(const Principal who,
                      Authenticate(database_, absl::StripAsciiWhitespace(token)));
  RH_RETURN_IF_ERROR(CheckRight(who, Right::kRead));
  const std::string cookie = RandomSecret();
  RH_RETURN_IF_ERROR(
      Rows(database_, kSessionsSql, "open", {HashOf(cookie), who.token.id(), kSessionSeconds})
          .status());
  return SetCookie(cookie, kSessionSeconds);
}

absl::StatusOr<std::string> Sessions::SignOut(const HttpRequest& request) const {
  RH_RETURN_IF_ERROR(Rows(database_, kSessionsSql, "close", {HashOf(CookieOf(request))}).status());
  return SetCookie("", 0);
}

// With the prefix, a browser lets no other host of the domain set the cookie.
std::string_view Sessions::CookieName() const {
  return secure_ ? "__Host-racehive_session=" : "racehive_session=";
}

std::string_view Sessions::CookieOf(const HttpRequest& request) const {
  for (std::string_view cookie : absl::StrSplit(request.Header("cookie"), ';')) {
    cookie = absl::StripAsciiWhitespace(cookie);
    if (absl::ConsumePrefix(&cookie, CookieName())) return cookie;
  }
  return {};
}

std::string Sessions::SetCookie(std::string_view value, int seconds) const {
  return absl::StrCat(CookieName(), value, "; Path=/; Max-Age=", seconds,
                      "; HttpOnly; SameSite=Lax", secure_ ? "; Secure" : "");
}

absl::Status CheckSameOrigin(const HttpRequest& request) {
  // Browsers send the first header only to secure and loopback addresses.
  const std::string_view site = request.Header("sec-fetch-site");
  const std::string_view origin = request.Header("origin");
  const bool same =
      site.empty() ? origin.empty() || origin.ends_with(absl::StrCat("://", request.Header("host")))
                   : site == "same-origin" || site == "none";
  return same ? absl::OkStatus() : absl::PermissionDeniedError("this form came from another site");
}

}  // namespace racehive::dashboard
