#include "hive/server/server.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "grpcpp/impl/service_type.h"
#include "hive/dashboard/dashboard.h"
#include "hive/server/grpc_listener.h"
#include "hive/server/http_listener.h"
#include "hive/server/metrics.h"
#include "hive/server/service.h"
#include "hive/server/upkeep.h"
#include "hive/store/builds.h"

namespace racehive {

// Each may use those before it, so they stop in the reverse order.
struct Server::Parts {
  Parts(Database& database, const ServerOptions& options)
      : database(database),
        tls(options.tls.has_value()),
        builds(database),
        upkeep(database, builds, metrics, options.retention),
        service(NewHiveService(database, builds, metrics, upkeep, options.rates, options.quotas)) {}

  HttpResponse Handle(const HttpRequest& request) {
    if (request.path == "/healthz") {
      const bool ready = database.Ping().ok();
      return {.status = ready ? 200 : 503,
              .content_type = "text/plain",
              .body = ready ? "ok\n" : "the database is away\n"};
    }
    if (request.path == "/metrics") {
      return {.status = 200, .content_type = "text/plain; version=0.0.4", .body = metrics.Render()};
    }
    return dashboard->Handle(request);
  }

  Database& database;
  const bool tls;
  BuildCache builds;
  Metrics metrics;
  Upkeep upkeep;
  std::unique_ptr<grpc::Service> service;
  std::optional<Dashboard> dashboard;
  std::unique_ptr<GrpcListener> grpc;
  std::unique_ptr<HttpListener> http;
};

absl::Status CheckServerOptions(const ServerOptions& options) {
  for (const Address& address : {options.grpc, options.http}) {
    if (address.IsLoopback() || options.tls || options.behind_proxy) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("refusing plain text on ", address.ToString(),
                     ": give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS"));
  }
  return absl::OkStatus();
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Server::~Server() = default;

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Database& database,
                                                      const ServerOptions& options) {
  RH_RETURN_IF_ERROR(CheckServerOptions(options));
  auto parts = std::make_unique<Parts>(database, options);
  RH_ASSIGN_OR_RETURN(parts->http, HttpListener::Bind(options.http, options.tls));
  RH_ASSIGN_OR_RETURN(parts->grpc, GrpcListener::Start(*parts->service, options.grpc, options.tls));
  parts->dashboard.emplace(database, parts->builds,
                           DashboardOptions{.secure_cookies = parts->tls || options.behind_proxy,
                                            .grpc_address = parts->grpc->address().ToString()});
  parts->http->Serve(
      [&parts = *parts](const HttpRequest& request) { return parts.Handle(request); });
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Address Server::grpc_address() const { return parts_->grpc->address(); }

std::string Server::http_url() const {
  return absl::StrCat(parts_->tls ? "https://" : "http://", parts_->http->address().ToString(),
                      "/");
}

}  // namespace racehive
