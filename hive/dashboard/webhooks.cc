#include "hive/dashboard/webhooks.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "hive/dashboard/queries.h"
#include "hive/dashboard/rows.h"
#include "hive/dashboard/webhook_client.h"

namespace racehive::dashboard {
namespace {

std::string Payload(const Json& due) {
  const Json& race = due["summary"];
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const std::string link =
      absl::StrCat(text(due["origin"]), "/p/", text(due["name"]), "/races/", text(race["id"]));
  // Chat services show `text`, and read these three characters as markup.
  const std::string location =
      absl::StrReplaceAll(text(race["location"]), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  const bool violation = race["verdict"] == "VIOLATED";
  return Dump(
      {{"event", violation ? "confinement.violated" : "race.proven"},
       {"project", due["name"]},
       {"build", due["build"]},
       {"race", race},
       {"url", link},
       {"text", absl::StrCat(violation ? "New confinement violation on " : "New data race on ",
                             location, " in ", text(due["name"]), ": ", link)}});
}

}  // namespace

absl::StatusOr<bool> AnnounceNextRace(Database& database) {
  RH_ASSIGN_OR_RETURN(const Json rows, Rows(database, kRacesSql, "next_announcement", {}));
  if (rows.empty()) return false;
  const Json& due = rows[0];
  // The webhook or the race may have been removed since.
  if (!due["url"].is_null() && !due["summary"].is_null()) {
    const absl::Status called =
        PostWebhook(due["url"].get<std::string>(), due["secret"].get<std::string>(), Payload(due));
    RH_RETURN_IF_ERROR(Rows(database, kRacesSql, "record_call",
                            {due["project"], called.ok() ? "delivered" : called.message()})
                           .status());
    if (!called.ok()) return true;
  }
  RH_RETURN_IF_ERROR(Rows(database, kRacesSql, "announced", {due["project"], due["id"]}).status());
  return true;
}

}  // namespace racehive::dashboard
