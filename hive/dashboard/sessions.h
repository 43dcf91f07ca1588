// Who is asking: a browser with a session cookie, or a script with a token.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hive/dashboard/http.h"
#include "hive/store/database.h"
#include "hive/store/tokens.h"

namespace racehive::dashboard {

struct Visitor {
  Principal who;
  // What this session's forms must carry. Empty for a script: no other site can make a browser send
  // a token.
  std::string csrf;
};

// Thread-safe.
class Sessions {
 public:
  Sessions(Database& database, bool secure) : database_(database), secure_(secure) {}

  // Unauthenticated without a live session or a token. A POST must also show that it is our form.
  absl::StatusOr<Visitor> Identify(const HttpRequest& request) const;

  // Both return the value of Set-Cookie. The cookie is not the token, and dies with it.
  absl::StatusOr<std::string> SignIn(std::string_view token) const;
  absl::StatusOr<std::string> SignOut(const HttpRequest& request) const;

 private:
  std::string_view CookieName() const;
  std::string_view CookieOf(const HttpRequest& request) const;
  std::string SetCookie(std::string_view value, int seconds) const;

  Database& database_;
  bool secure_;
};

// PermissionDenied if the browser says that another site made the request.
absl::Status CheckSameOrigin(const HttpRequest& request);

}  // namespace racehive::dashboard
