#include "hive/server/grpc_listener.h"

#include <chrono>
#include <utility>

#include "absl/base/call_once.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "proto/hive.pb.h"

namespace racehive {
namespace {

constexpr int kMaxConnections = 2048;
// More than two groups of uploads can hold, so that tasks are served while commits are slow.
constexpr int kMaxThreads = 256;
constexpr size_t kMaxBufferBytes = size_t{128} << 20;
constexpr std::chrono::seconds kShutdownGrace(10);

std::shared_ptr<grpc::ServerCredentials> Credentials(const std::optional<TlsIdentity>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificates});
  return grpc::SslServerCredentials(options);
}

}  // namespace

GrpcListener::GrpcListener(std::unique_ptr<grpc::Server> server, Address address)
    : server_(std::move(server)), address_(std::move(address)) {}

absl::StatusOr<std::unique_ptr<GrpcListener>> GrpcListener::Start(
    grpc::Service& service, Address address, const std::optional<TlsIdentity>& tls) {
  static absl::once_flag once;
  absl::call_once(once, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address.ToString(), Credentials(tls), &port);
  builder.RegisterService(&service);
  // With room for the fields around the payload.
  builder.SetMaxReceiveMessageSize(MAX_PAYLOAD_BYTES + (16 << 10));
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxThreads).Resize(kMaxBufferBytes));
  // Or a thread would be made and ended for most calls.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxThreads / 4);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int>>{
           // Two hives must not share a port unawares.
           {GRPC_ARG_ALLOW_REUSEPORT, 0},
           {GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS, kMaxConnections},
           {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 15'000},
           {GRPC_ARG_MAX_CONNECTION_IDLE_MS, 15'000},
           // A client that stalls in a call gives its thread back in the end.
           {GRPC_ARG_MAX_CONNECTION_AGE_MS, 300'000},
           {GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 600'000},
           {GRPC_ARG_KEEPALIVE_TIME_MS, 30'000},
           // Or one connection's window, and so its buffers, could grow to many megabytes.
           {GRPC_ARG_HTTP2_BDP_PROBE, 0},
       }) {
    builder.AddChannelArgument(name, value);
  }
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", address.ToString(),
                                                      ": it is in use, or not of this machine"));
  }
  address.port = port;
  return std::unique_ptr<GrpcListener>(new GrpcListener(std::move(server), std::move(address)));
}

GrpcListener::~GrpcListener() {
  server_->GetHealthCheckService()->Shutdown();
  server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace racehive
