#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "hive/dashboard/http.h"
#include "hive/store/builds.h"
#include "hive/store/database.h"

namespace racehive {

struct DashboardOptions {
  // Browsers reach it over HTTPS.
  bool secure_cookies = false;
  // HOST:PORT, for the commands that pages show.
  std::string grpc_address;
  // Does the work of `CatchUp` on threads of its own, twice a second.
  bool background = true;
};

// The hive's web pages, their JSON forms and its webhooks. All state is in the database, so any
// replica can answer any request. Thread-safe.
class Dashboard {
 public:
  Dashboard(Database& database, BuildCache& builds, DashboardOptions options);
  ~Dashboard();

  HttpResponse Handle(const HttpRequest& request);

  // Lists the races that were proven since the last call, and calls the webhooks that are due.
  absl::Status CatchUp();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace racehive
