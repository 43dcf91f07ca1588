#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hive/dashboard/dashboard.h"
#include "hive/dashboard/pages.h"
#include "hive/dashboard/render.h"
#include "hive/dashboard/sessions.h"

namespace racehive::dashboard {

// Takes a request to its page, if the visitor may see it, and makes the answer. Thread-safe.
class Router {
 public:
  Router(Database& database, DashboardOptions options);

  HttpResponse Handle(const HttpRequest& request) const;

 private:
  // `frame` gathers what surrounds a page, and so also an error, as it becomes known.
  absl::StatusOr<HttpResponse> Dispatch(const HttpRequest& request, Json& frame) const;
  absl::StatusOr<HttpResponse> Serve(const HttpRequest& request, const Visitor& visitor,
                                     Json& frame) const;
  HttpResponse SignIn(const HttpRequest& request, Json& frame) const;
  HttpResponse Refuse(const HttpRequest& request, const absl::Status& status, Json& frame) const;
  HttpResponse Show(View view, const Json& frame, int status = 200) const;

  Database& database_;
  const DashboardOptions options_;
  const Sessions sessions_;
  const Renderer renderer_;
};

}  // namespace racehive::dashboard
