#include "hive/dashboard/dashboard.h"

#include <thread>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/synchronization/notification.h"
#include "base/status_macros.h"
#include "hive/dashboard/race_index.h"
#include "hive/dashboard/reporters.h"
#include "hive/dashboard/router.h"
#include "hive/dashboard/webhooks.h"

namespace racehive {
namespace {

constexpr absl::Duration kInterval = absl::Milliseconds(500);

}  // namespace

struct Dashboard::Parts {
  Parts(Database& store, BuildCache& builds, DashboardOptions options)
      : database(store), reporters(builds), router(store, std::move(options)) {}

  absl::Status Announce() {
    for (bool more = true; more && !stopping.HasBeenNotified();) {
      RH_ASSIGN_OR_RETURN(more, dashboard::AnnounceNextRace(database));
    }
    return absl::OkStatus();
  }

  template <typename Work>
  void Repeat(Work work) {
    for (bool failing = false; !stopping.WaitForNotificationWithTimeout(kInterval);) {
      const absl::Status status = work();
      if (!status.ok() && !failing) LOG(WARNING) << "dashboard: " << status.message();
      failing = !status.ok();
    }
  }

  Database& database;
  dashboard::Reporters reporters;
  dashboard::Router router;
  absl::Notification stopping;
  std::vector<std::jthread> threads;
};

Dashboard::Dashboard(Database& database, BuildCache& builds, DashboardOptions options) {
  const bool background = options.background;
  parts_ = std::make_unique<Parts>(database, builds, std::move(options));
  if (!background) return;
  Parts& parts = *parts_;
  parts.threads.emplace_back([&parts] {
    parts.Repeat([&] { return dashboard::IndexRaces(parts.database, parts.reporters); });
  });
  // Apart, so that a slow webhook delays no page.
  parts.threads.emplace_back([&parts] { parts.Repeat([&] { return parts.Announce(); }); });
}

Dashboard::~Dashboard() { parts_->stopping.Notify(); }

HttpResponse Dashboard::Handle(const HttpRequest& request) {
  return parts_->router.Handle(request);
}

absl::Status Dashboard::CatchUp() {
  RH_RETURN_IF_ERROR(dashboard::IndexRaces(parts_->database, parts_->reporters));
  return parts_->Announce();
}

}  // namespace racehive
