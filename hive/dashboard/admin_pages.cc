// Testers, tokens and the webhook.

#include <optional>

#include "absl/strings/numbers.h"
#include "base/status_macros.h"
#include "hive/core/roles.h"
#include "hive/dashboard/pages.h"
#include "hive/dashboard/webhook_client.h"
#include "hive/store/secrets.h"

namespace racehive::dashboard {
namespace {

// The hive makes the call from inside its own network, so the address is its operator's choice.
bool MaySetWebhook(const Visit& visit) { return visit.who.project == 0; }

}  // namespace

absl::StatusOr<View> TestersPage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const int64_t page, visit.PageNumber());
  RH_ASSIGN_OR_RETURN(
      Json testers, visit.Query("testers", {visit.project, kPageSize + 1, (page - 1) * kPageSize}));
  const bool more = testers.size() > kPageSize;
  if (more) testers.erase(kPageSize);
  return View{"testers", {{"testers", testers}, {"pager", visit.Pager(page, more)}}};
}

absl::StatusOr<View> RevokeTesterForm(const Visit& visit) {
  const std::optional<uint64_t> tester = ParseId(visit.Param("revoke"));
  if (!tester) return absl::InvalidArgumentError("revoke must be a tester's id");
  RH_RETURN_IF_ERROR(
      RevokeTester(visit.database, visit.project, *tester, !visit.Param("withdraw").empty()));
  return View{};
}

absl::StatusOr<View> SettingsPage(const Visit& visit) {
  RH_ASSIGN_OR_RETURN(const std::vector<TokenInfo> infos,
                      ListTokens(visit.database, visit.project));
  Json tokens = Json::array();
  for (const TokenInfo& token : infos) {
    tokens.push_back({{"id", token.id()},
                      {"name", token.name()},
                      {"role", FormatRole(token.role())},
                      {"created", token.created()},
                      {"revoked", token.revoked()},
                      {"withdrawn", token.withdrawn()}});
  }
  Json webhook;
  if (MaySetWebhook(visit)) {
    RH_ASSIGN_OR_RETURN(const Json rows, visit.Query("webhook", {visit.project}));
    if (!rows.empty()) webhook = rows[0];
  }
  return View{"settings",
              {{"tokens", tokens},
               {"newToken", nullptr},
               {"webhook", webhook},
               {"maySetWebhook", MaySetWebhook(visit)}}};
}

absl::StatusOr<View> CreateTokenForm(const Visit& visit) {
  const Role role = ParseRole(visit.Param("role"));
  RH_ASSIGN_OR_RETURN(const std::string token,
                      CreateToken(visit.database, visit.project_name, role, visit.Param("name")));
  RH_ASSIGN_OR_RETURN(View view, SettingsPage(visit));
  view.data["newToken"] = token;
  return view;
}

absl::StatusOr<View> RevokeTokenForm(const Visit& visit) {
  int64_t token = 0;
  if (!absl::SimpleAtoi(visit.Param("revoke"), &token)) {
    return absl::InvalidArgumentError("revoke must be a token's number");
  }
  RH_RETURN_IF_ERROR(
      RevokeToken(visit.database, visit.project, token, !visit.Param("withdraw").empty()));
  return View{};
}

absl::StatusOr<View> WebhookForm(const Visit& visit) {
  if (!MaySetWebhook(visit)) {
    return absl::PermissionDeniedError("only an admin of the whole hive may set a webhook");
  }
  const std::string url = visit.Param("url");
  if (url.empty()) {
    RH_RETURN_IF_ERROR(visit.Query("remove_webhook", {visit.project}).status());
    return View{};
  }
  RH_RETURN_IF_ERROR(CheckWebhookUrl(url));
  RH_RETURN_IF_ERROR(
      visit.Query("set_webhook", {visit.project, url, RandomSecret(), visit.Origin()}).status());
  RH_ASSIGN_OR_RETURN(const Json rows, visit.Query("webhook", {visit.project}));
  return View{.data = {{"webhook", rows.empty() ? Json() : rows[0]}}};
}

}  // namespace racehive::dashboard
