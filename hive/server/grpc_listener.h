#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "hive/server/tls.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace racehive {

// Serves `service`, with health checks and reflection, within fixed bounds on connections, threads
// and memory.
class GrpcListener {
 public:
  static absl::StatusOr<std::unique_ptr<GrpcListener>> Start(grpc::Service& service,
                                                             Address address,
                                                             const std::optional<TlsIdentity>& tls);
  // Lets the calls under way finish.
  ~GrpcListener();

  // With the port that it got.
  const Address& address() const { return address_; }

 private:
  GrpcListener(std::unique_ptr<grpc::Server> server, Address address);

  std::unique_ptr<grpc::Server> server_;
  Address address_;
};

}  // namespace racehive
