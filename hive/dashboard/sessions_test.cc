#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hive/dashboard/rows.h"
#include "hive/dashboard/test_site.h"

namespace racehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class SessionsTest : public testing::Test, public TestSite {
 protected:
  HttpResponse SignIn(const std::string& token, const std::string& next = "") {
    HttpResponse answer = dashboard.Handle(
        {.method = "POST", .path = "/signin", .params = {{"token", token}, {"next", next}}});
    const std::string& cookie = answer.headers["Set-Cookie"];
    browser_["cookie"] = "theme=dark; " + cookie.substr(0, cookie.find(';'));
    return answer;
  }

  HttpResponse Get(const std::string& path) {
    return dashboard.Handle({.path = path, .headers = browser_});
  }

  int Post(const std::string& path, const std::string& csrf) {
    const HttpFields form = {{"csrf", csrf}, {"name", "new"}, {"role", "viewer"}};
    return dashboard.Handle({.method = "POST", .path = path, .params = form, .headers = browser_})
        .status;
  }

  std::string Csrf() {
    const std::string mark = R"(name="csrf" value=")";
    const std::string html = Get("/p/shop").body;
    return html.substr(html.find(mark) + mark.size(), 64);
  }

  HttpFields browser_ = {{"host", "dashboard.test"}};
};

TEST_F(SessionsTest, AStrangerIsLedToSignInAndBack) {
  EXPECT_EQ(Get("/p/shop/races").headers["Location"], "/signin?next=%2Fp%2Fshop%2Fraces");
  EXPECT_EQ(Get("/api/p/shop/races").status, 401);
  EXPECT_EQ(Get("/signin").status, 200);
  EXPECT_EQ(SignIn(" " + admin + "\r\n", "/p/shop/races").headers["Location"], "/p/shop/races");
  EXPECT_EQ(Get("/p/shop/races").status, 200);
  EXPECT_EQ(SignIn(admin, "//elsewhere.test/").headers["Location"], "/");
}

TEST_F(SessionsTest, TheCookieIsSafeAndIsNotTheToken) {
  EXPECT_THAT(SignIn(admin).headers["Set-Cookie"],
              AllOf(HasSubstr("HttpOnly"), HasSubstr("SameSite=Lax"), Not(HasSubstr(admin))));
  TestSite secure({.secure_cookies = true});
  HttpResponse answer = secure.dashboard.Handle(
      {.method = "POST", .path = "/signin", .params = {{"token", secure.admin}}});
  EXPECT_THAT(answer.headers["Set-Cookie"], AllOf(StartsWith("__Host-"), HasSubstr("; Secure")));
}

TEST_F(SessionsTest, AFormNeedsItsOwnSessionsSecretAndOrigin) {
  SignIn(admin);
  const std::string other_sessions = Csrf();
  SignIn(admin);
  EXPECT_EQ(Post("/p/shop/settings", ""), 403);
  EXPECT_EQ(Post("/p/shop/settings", other_sessions), 403);
  browser_["origin"] = "http://elsewhere.test";
  EXPECT_EQ(Post("/p/shop/settings", Csrf()), 403);
  EXPECT_EQ(Post("/signin", ""), 403);
  browser_["origin"] = "http://dashboard.test";
  EXPECT_EQ(Post("/p/shop/settings", Csrf()), 200);
}

TEST_F(SessionsTest, ASessionEndsOnSigningOutOrWithItsToken) {
  SignIn(admin);
  EXPECT_EQ(Post("/signout", Csrf()), 303);
  EXPECT_EQ(Get("/api/p/shop").status, 401);
  SignIn(admin);
  ASSERT_TRUE(RevokeToken(*database, principal.project, principal.token.id(), false).ok());
  EXPECT_EQ(Get("/api/p/shop").status, 401);
}

TEST_F(SessionsTest, EachRoleGetsOnlyItsOwn) {
  EXPECT_EQ(SignIn("rh_wrong").status, 401);
  EXPECT_EQ(SignIn(Token(TESTER)).status, 403);
  EXPECT_EQ(Ask(Token(TESTER), {.path = "/api"}).status, 403);

  SignIn(Token(VIEWER));
  EXPECT_EQ(Get("/p/shop/testers").status, 200);
  EXPECT_EQ(Get("/p/shop/settings").status, 403);
  for (const char* form : {"races/0123456789abcdef", "testers", "settings", "tokens", "webhook"}) {
    EXPECT_EQ(Post(std::string("/p/shop/") + form, Csrf()), 403) << form;
  }
  EXPECT_EQ(Ask(admin, {.method = "POST", .path = "/p/shop/webhook"}).status, 403);

  const std::string rival = CreateToken(*database, "rival", ADMIN, "rival").value();
  EXPECT_EQ(Ask(rival, {.path = "/p/shop"}).status, 403);
  EXPECT_THAT(Ask(rival, {.path = "/api"}).body, AllOf(HasSubstr("rival"), Not(HasSubstr("shop"))));
}

}  // namespace
}  // namespace racehive
