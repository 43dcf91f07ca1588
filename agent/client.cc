#include "agent/client.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace racehive {
namespace {

constexpr absl::Duration kLargeCallTimeout = absl::Minutes(10);

}  // namespace

std::unique_ptr<Hive::Stub> NewHiveStub(const HiveAccess& access) {
  grpc::ChannelArguments arguments;
  // A web proxy would see a token that is meant to stay on this machine.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, access.tls && !access.address.IsLoopback());
  // Or a new client would inherit the failure and the back-off of an earlier one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetMaxReceiveMessageSize(16 * MAX_PAYLOAD_BYTES);
  return Hive::NewStub(grpc::CreateCustomChannel(
      "dns:///" + access.address.ToString(),
      access.tls ? grpc::SslCredentials({.pem_root_certs = access.trusted_certificates})
                 : grpc::InsecureChannelCredentials(),
      arguments));
}

void PrepareCall(const HiveAccess& access, absl::Duration timeout, grpc::ClientContext& context) {
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  context.AddMetadata("authorization", "Bearer " + access.token);
}

HiveClient::HiveClient(HiveAccess access)
    : access_(std::move(access)), stub_(NewHiveStub(access_)) {}

absl::Status HiveClient::Perform(absl::Duration timeout,
                                 absl::FunctionRef<grpc::Status(grpc::ClientContext&)> call) {
  grpc::ClientContext context;
  PrepareCall(access_, timeout, context);
  {
    const absl::MutexLock lock(mutex_);
    if (cancelled_) context.TryCancel();
    calls_.push_back(&context);
  }
  const grpc::Status result = call(context);
  {
    const absl::MutexLock lock(mutex_);
    std::erase(calls_, &context);
  }
  const auto code = static_cast<absl::StatusCode>(result.error_code());
  const std::string hive = "the hive at " + access_.address.ToString();
  const std::string message = result.error_message();
  std::string_view cause = std::string_view(message).substr(0, message.find('\n'));
  switch (code) {
    case absl::StatusCode::kUnavailable:
      if (const size_t last = cause.find("last error: "); last != std::string_view::npos) {
        cause.remove_prefix(cause.find(": ", last) + 2);
      }
      return {code, absl::StrCat(hive, " is not available: ", cause)};
    case absl::StatusCode::kCancelled:
    case absl::StatusCode::kDeadlineExceeded:
      return {code, hive + " did not answer in time"};
    case absl::StatusCode::kUnimplemented:
    case absl::StatusCode::kUnknown:
      return {code, absl::StrCat(hive, " did not understand the call: ", cause)};
    default:
      return {code, cause};
  }
}

void HiveClient::Cancel() {
  const absl::MutexLock lock(mutex_);
  cancelled_ = true;
  for (grpc::ClientContext* context : calls_) context->TryCancel();
}

absl::Status HiveClient::Publish(const Publication& publication) {
  if (const size_t size = publication.ByteSizeLong(); size > MAX_PUBLICATION_BYTES) {
    return absl::InvalidArgumentError(absl::StrCat("the candidates, symbols and sources come to ",
                                                   size >> 20, " MiB, and the limit is ",
                                                   MAX_PUBLICATION_BYTES >> 20));
  }
  const std::string bytes = publication.SerializeAsString();
  return Perform(kLargeCallTimeout, [&](grpc::ClientContext& context) {
    Nothing nothing;
    const auto writer = stub_->Publish(&context, &nothing);
    Chunk chunk;
    for (size_t at = 0; at < bytes.size(); at += MAX_PAYLOAD_BYTES) {
      chunk.set_data(std::string_view(bytes).substr(at, MAX_PAYLOAD_BYTES));
      if (!writer->Write(chunk)) break;
    }
    writer->WritesDone();
    return writer->Finish();
  });
}

absl::StatusOr<std::string> HiveClient::GetReport(const BuildRequest& request) {
  std::string bytes;
  RH_RETURN_IF_ERROR(Perform(kLargeCallTimeout, [&](grpc::ClientContext& context) {
    const auto reader = stub_->GetReport(&context, request);
    for (Chunk chunk; reader->Read(&chunk);) bytes += chunk.data();
    return reader->Finish();
  }));
  return bytes;
}

}  // namespace racehive
