#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "hive/server/gate.h"
#include "hive/server/tls.h"
#include "hive/store/database.h"
#include "hive/store/projects.h"

namespace racehive {

struct ServerOptions {
  Address grpc = {"127.0.0.1", 0};
  Address http = {"127.0.0.1", 0};
  std::optional<TlsIdentity> tls;
  // A proxy in front ends TLS, so plain text may be served beyond loopback.
  bool behind_proxy = false;
  Rates rates;
  Quotas quotas;
  // Of raw evidence.
  absl::Duration retention = absl::Hours(30 * 24);
};

// InvalidArgument if tokens would cross a network in plain text.
absl::Status CheckServerOptions(const ServerOptions& options);

// One replica of the hive. It holds nothing that the database does not.
class Server {
 public:
  // `database` must outlive it.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Database& database,
                                                       const ServerOptions& options);
  // Lets the calls under way finish.
  ~Server();

  // With the ports that it got.
  Address grpc_address() const;
  std::string http_url() const;

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace racehive
