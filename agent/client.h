#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/hive_access.h"
#include "proto/hive.grpc.pb.h"

namespace racehive {

// For callers that cannot block. All others use `HiveClient`.
std::unique_ptr<Hive::Stub> NewHiveStub(const HiveAccess& access);
void PrepareCall(const HiveAccess& access, absl::Duration timeout, grpc::ClientContext& context);

// One connection to a hive, made at the first call. Thread-safe.
class HiveClient {
 public:
  template <typename Request, typename Response>
  using Method = grpc::Status (Hive::Stub::*)(grpc::ClientContext*, const Request&, Response*);

  static constexpr absl::Duration kTimeout = absl::Seconds(30);

  explicit HiveClient(HiveAccess access);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) {
    Response response;
    absl::Status status = Perform(kTimeout, [&](grpc::ClientContext& context) {
      return (*stub_.*method)(&context, request, &response);
    });
    if (!status.ok()) return status;
    return response;
  }

  absl::Status Publish(const Publication& publication);

  // A serialized `Report`.
  absl::StatusOr<std::string> GetReport(const BuildRequest& request);

  // Ends the calls under way, and fails all later ones.
  void Cancel();

 private:
  absl::Status Perform(absl::Duration timeout,
                       absl::FunctionRef<grpc::Status(grpc::ClientContext&)> call);

  const HiveAccess access_;
  const std::unique_ptr<Hive::Stub> stub_;
  absl::Mutex mutex_;
  std::vector<grpc::ClientContext*> calls_ ABSL_GUARDED_BY(mutex_);
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace racehive
