#include "hive/server/service.h"

#include <algorithm>
#include <chrono>
#include <semaphore>
#include <string>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "hive/core/report.h"
#include "hive/server/crowd.h"
#include "hive/store/fold.h"
#include "proto/hive.grpc.pb.h"

namespace racehive {
namespace {

using Context = grpc::ServerContext;

// Past this, uploads are refused until the verdicts have caught up.
constexpr int64_t kMaxBacklogBytes = int64_t{64} << 20;
constexpr int kMaxListedTesters = 10'000;
// Publications and reports are held in memory whole.
constexpr int kMaxLargeCalls = 4;
constexpr std::chrono::seconds kMaxWaitForLargeCall(10);

std::string_view TokenOf(const Context& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  return absl::StripPrefix({found->second.data(), found->second.size()}, "Bearer ");
}

template <typename T, typename Field>
absl::Status Fill(absl::StatusOr<std::vector<T>> items, Field& field) {
  if (items.ok()) field.Assign(items->begin(), items->end());
  return items.status();
}

class Service final : public Hive::Service {
 public:
  Service(Database& database, BuildCache& builds, Metrics& metrics, const Upkeep& upkeep,
          const Rates& rates, const Quotas& quotas)
      : database_(database),
        builds_(builds),
        metrics_(metrics),
        upkeep_(upkeep),
        quotas_(quotas),
        gate_(database, rates),
        crowd_(database, builds, quotas) {}

  grpc::Status Identify(Context* context, const Nothing*, TokenInfo* info) override {
    return Answer(__func__, [&]() -> absl::Status {
      RH_ASSIGN_OR_RETURN(const Principal who, gate_.Admit(TokenOf(*context)));
      *info = who.token;
      return absl::OkStatus();
    });
  }

  grpc::Status FetchTasks(Context* context, const FetchTasksRequest* request,
                          FetchTasksResponse* response) override {
    return Answer(__func__, [&]() -> absl::Status {
      const int cost = std::clamp<int>(request->builds_size(), 1, MAX_BUILDS_PER_FETCH);
      RH_ASSIGN_OR_RETURN(const Tester tester,
                          gate_.AdmitTester(TokenOf(*context), request->installation(), cost));
      return crowd_.FetchTasks(tester, *request, *response);
    });
  }

  grpc::Status Upload(Context* context, const UploadRequest* request,
                      UploadResponse* response) override {
    return Answer(__func__, [&]() -> absl::Status {
      const size_t units = std::max<size_t>(request->reports_size(), request->ByteSizeLong() >> 10);
      const auto cost = static_cast<double>(1 + std::min<size_t>(units, MAX_PAYLOAD_BYTES >> 10));
      RH_ASSIGN_OR_RETURN(const Tester tester,
                          gate_.AdmitTester(TokenOf(*context), request->installation(), cost));
      if (upkeep_.backlog() > kMaxBacklogBytes) return Busy();
      RH_RETURN_IF_ERROR(crowd_.Upload(tester, *request, *response));
      metrics_.CountReports(request->reports_size() - response->refusals_size(),
                            response->refusals_size());
      return absl::OkStatus();
    });
  }

  grpc::Status Publish(Context* context, grpc::ServerReader<Chunk>* chunks, Nothing*) override {
    return Change(__func__, *context, [&](const Principal& who) -> absl::Status {
      RH_RETURN_IF_ERROR(CheckRight(who, Right::kPublish));
      return Large([&]() -> absl::Status {
        RH_ASSIGN_OR_RETURN(Publication publication, Receive(*context, *chunks));
        RH_ASSIGN_OR_RETURN(const int64_t project,
                            Authorize(database_, who, Right::kPublish, publication.project()));
        return PublishBuild(database_, project, std::move(publication), quotas_).status();
      });
    });
  }

  grpc::Status GetReport(Context* context, const BuildRequest* request,
                         grpc::ServerWriter<Chunk>* chunks) override {
    return Read(__func__, *context, Right::kRead, request->project(), [&](int64_t project) {
      return Large([&]() -> absl::Status {
        RH_ASSIGN_OR_RETURN(const std::string bytes, MakeReport(project, request->build_id()));
        Chunk chunk;
        for (size_t at = 0; at < bytes.size(); at += MAX_PAYLOAD_BYTES) {
          chunk.set_data(std::string_view(bytes).substr(at, MAX_PAYLOAD_BYTES));
          if (!chunks->Write(chunk)) return absl::CancelledError();
        }
        return absl::OkStatus();
      });
    });
  }

  grpc::Status GetProject(Context* context, const ProjectRequest* request,
                          ProjectInfo* info) override {
    return Read(__func__, *context, Right::kRead, request->project(),
                [&](int64_t project) -> absl::Status {
                  RH_ASSIGN_OR_RETURN(*info, DescribeProject(database_, project));
                  return absl::OkStatus();
                });
  }

  grpc::Status CreateToken(Context* context, const CreateTokenRequest* request,
                           CreateTokenResponse* response) override {
    return Change(__func__, *context, [&](const Principal& who) -> absl::Status {
      const absl::Status allowed =
          Authorize(database_, who, Right::kAdminister, request->project()).status();
      // Only an admin of the whole hive is told of a project that does not exist yet.
      if (!absl::IsNotFound(allowed)) RH_RETURN_IF_ERROR(allowed);
      const std::string& project = who.project == 0 ? request->project() : who.token.project();
      RH_ASSIGN_OR_RETURN(
          *response->mutable_token(),
          racehive::CreateToken(database_, project, request->role(), request->name()));
      return absl::OkStatus();
    });
  }

  grpc::Status ListTokens(Context* context, const ProjectRequest* request,
                          TokenList* list) override {
    return Answer(__func__, [&]() -> absl::Status {
      RH_ASSIGN_OR_RETURN(const Principal who, gate_.Admit(TokenOf(*context)));
      RH_ASSIGN_OR_RETURN(const int64_t project, TokenScope(who, request->project()));
      return Fill(racehive::ListTokens(database_, project), *list->mutable_tokens());
    });
  }

  grpc::Status RevokeToken(Context* context, const RevokeRequest* request, Nothing*) override {
    return Change(__func__, *context, [&](const Principal& who) -> absl::Status {
      RH_ASSIGN_OR_RETURN(const int64_t project, TokenScope(who, request->project()));
      return racehive::RevokeToken(database_, project, static_cast<int64_t>(request->id()),
                                   request->withdraw());
    });
  }

  grpc::Status ListTesters(Context* context, const ProjectRequest* request,
                           TesterList* list) override {
    return Read(__func__, *context, Right::kAdminister, request->project(), [&](int64_t project) {
      return Fill(racehive::ListTesters(database_, project, kMaxListedTesters),
                  *list->mutable_testers());
    });
  }

  grpc::Status RevokeTester(Context* context, const RevokeRequest* request, Nothing*) override {
    return Administer(__func__, *context, request->project(), [&](int64_t project) {
      return racehive::RevokeTester(database_, project, request->id(), request->withdraw());
    });
  }

  grpc::Status HaltSteering(Context* context, const HaltSteeringRequest* request,
                            Nothing*) override {
    return Administer(__func__, *context, request->project(), [&](int64_t project) {
      return racehive::HaltSteering(database_, project, request->halted());
    });
  }

  grpc::Status Delete(Context* context, const DeleteRequest* request, Nothing*) override {
    return Administer(__func__, *context, request->project(), [&](int64_t project) -> absl::Status {
      if (request->has_unpublished_evidence()) return DeleteUnpublishedEvidence(database_, project);
      const uint64_t build_id = request->has_build() ? request->build() : request->sources();
      if (build_id == 0) return absl::InvalidArgumentError("nothing was named for deletion");
      RH_ASSIGN_OR_RETURN(const int64_t build, FindBuild(database_, project, build_id));
      return (request->has_build() ? DeleteBuild : DeleteSources)(database_, project, build);
    });
  }

 private:
  using ProjectWork = absl::FunctionRef<absl::Status(int64_t project)>;

  static absl::Status Busy() {
    return absl::ResourceExhaustedError("the hive is busy; try again later");
  }

  grpc::Status Answer(std::string_view method, absl::FunctionRef<absl::Status()> work) {
    const absl::Time start = absl::Now();
    const absl::Status status = work();
    metrics_.CountCall(method, status.code(), absl::Now() - start);
    if (absl::IsInternal(status) || absl::IsUnavailable(status)) {
      LOG_EVERY_N_SEC(WARNING, 10) << method << " failed: " << status.message();
      // The cause may name the database's host and user, and the caller may be a stranger.
      return {grpc::StatusCode::UNAVAILABLE, "the hive cannot use its database; try again later"};
    }
    return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
  }

  grpc::Status Read(std::string_view method, const Context& context, Right right,
                    std::string_view name, ProjectWork work) {
    return Answer(method, [&]() -> absl::Status {
      RH_ASSIGN_OR_RETURN(const Principal who, gate_.Admit(TokenOf(context)));
      RH_ASSIGN_OR_RETURN(const int64_t project, Authorize(database_, who, right, name));
      return work(project);
    });
  }

  // A call that is logged, and that testers' calls must heed from now on.
  grpc::Status Change(std::string_view method, const Context& context,
                      absl::FunctionRef<absl::Status(const Principal&)> work) {
    return Answer(method, [&]() -> absl::Status {
      RH_ASSIGN_OR_RETURN(const Principal who, gate_.Admit(TokenOf(context)));
      RH_RETURN_IF_ERROR(work(who));
      gate_.Refresh();
      crowd_.Refresh();
      LOG(INFO) << method << " by " << Describe(who);
      return absl::OkStatus();
    });
  }

  grpc::Status Administer(std::string_view method, const Context& context, std::string_view name,
                          ProjectWork work) {
    return Change(method, context, [&](const Principal& who) -> absl::Status {
      RH_ASSIGN_OR_RETURN(const int64_t project,
                          Authorize(database_, who, Right::kAdminister, name));
      return work(project);
    });
  }

  absl::Status Large(absl::FunctionRef<absl::Status()> work) {
    if (!large_calls_.try_acquire_for(kMaxWaitForLargeCall)) return Busy();
    const absl::Cleanup release = [this] { large_calls_.release(); };
    return work();
  }

  // An admin of the whole hive who names no project means those like it.
  absl::StatusOr<int64_t> TokenScope(const Principal& who, std::string_view name) {
    if (who.project == 0 && name.empty()) return 0;
    return Authorize(database_, who, Right::kAdminister, name);
  }

  static absl::StatusOr<Publication> Receive(const Context& context,
                                             grpc::ServerReader<Chunk>& chunks) {
    std::string bytes;
    for (Chunk chunk; chunks.Read(&chunk); bytes += chunk.data()) {
      if (bytes.size() + chunk.data().size() > MAX_PUBLICATION_BYTES) {
        return absl::InvalidArgumentError(
            absl::StrCat("a publication may have ", MAX_PUBLICATION_BYTES >> 20, " MiB at most"));
      }
    }
    // A message that is cut short between two fields still parses.
    if (context.IsCancelled()) return absl::CancelledError();
    Publication publication;
    if (publication.ParseFromString(bytes)) return publication;
    return absl::InvalidArgumentError("the publication is damaged");
  }

  absl::StatusOr<std::string> MakeReport(int64_t project, uint64_t build_id) {
    RH_ASSIGN_OR_RETURN(const int64_t build, FindBuild(database_, project, build_id));
    RH_ASSIGN_OR_RETURN(const auto index, builds_.Index(build));
    RH_ASSIGN_OR_RETURN(const auto symbols, builds_.Symbols(build));
    RH_RETURN_IF_ERROR(FoldBuild(database_, build, *index));
    RH_ASSIGN_OR_RETURN(const BuildTally tally, LoadTally(database_, build));
    return Reporter(*index, *symbols).MakeReport(tally, kCrowdRules).SerializeAsString();
  }

  Database& database_;
  BuildCache& builds_;
  Metrics& metrics_;
  const Upkeep& upkeep_;
  const Quotas quotas_;
  Gate gate_;
  Crowd crowd_;
  std::counting_semaphore<kMaxLargeCalls> large_calls_{kMaxLargeCalls};
};

}  // namespace

std::unique_ptr<grpc::Service> NewHiveService(Database& database, BuildCache& builds,
                                              Metrics& metrics, const Upkeep& upkeep,
                                              const Rates& rates, const Quotas& quotas) {
  return std::make_unique<Service>(database, builds, metrics, upkeep, rates, quotas);
}

}  // namespace racehive
