#include "hive/server/server.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "agent/client.h"
#include "gmock/gmock.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "gtest/gtest.h"
#include "hive/store/test_database.h"
#include "hive/store/tokens.h"
#include "proto/report.pb.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

using Code = absl::StatusCode;
using testing::HasSubstr;

constexpr uint64_t kBuild = 0xb1;

class ServerTest : public testing::Test {
 protected:
  void SetUp() override {
    Restart({});
    ASSERT_EQ(As(CI).Publish(SyntheticPublication(kBuild, 3)), absl::OkStatus());
  }

  void Restart(const ServerOptions& options) {
    server_.reset();
    server_ = Server::Start(*database_, options).value();
  }

  HiveClient With(std::string token) {
    return HiveClient({.address = server_->grpc_address(), .token = std::move(token)});
  }

  HiveClient As(Role role, const std::string& project = "shop") {
    std::string& token = tokens_[{project, role}];
    if (token.empty()) token = CreateToken(*database_, project, role, "test").value();
    return With(token);
  }

  static UploadRequest Uploading(const std::vector<Evidence>& reports, char tester = 'a') {
    UploadRequest request;
    request.set_installation(std::string(16, tester));
    for (const Evidence& report : reports) request.add_reports(report.SerializeAsString());
    return request;
  }

  static FetchTasksRequest Fetching(Steering steering = STEERING_GENTLE, char tester = 'a') {
    FetchTasksRequest request;
    request.set_installation(std::string(16, tester));
    request.add_builds(kBuild);
    request.set_steering(steering);
    return request;
  }

  static Evidence Finds(uint64_t candidate, Finding finding) {
    Evidence evidence = SyntheticExecution(kBuild);
    AddFinding(candidate, finding, evidence);
    return evidence;
  }

  absl::StatusOr<UploadResponse> Upload(const UploadRequest& request) {
    return As(TESTER).Call(&Hive::Stub::Upload, request);
  }

  Report GetReport(const std::string& project = "shop") {
    Report report;
    EXPECT_TRUE(report.ParseFromString(As(VIEWER, project).GetReport({}).value()));
    return report;
  }

  // The candidates that a new replica, which remembers nothing, asks to have steered.
  std::set<uint64_t> Steered(Steering steering) {
    Restart({});
    std::set<uint64_t> steered;
    for (int i = 0; i < 10; ++i) {
      const auto tasks = As(TESTER).Call(&Hive::Stub::FetchTasks, Fetching(steering)).value();
      for (const Task& task : tasks.assignments(0).tasks()) {
        if (!task.pauses().empty()) steered.insert(task.candidate());
      }
    }
    return steered;
  }

  const std::unique_ptr<Database> database_ = NewTestDatabase();
  std::unique_ptr<Server> server_;
  std::map<std::pair<std::string, Role>, std::string> tokens_;
};

struct Method {
  std::set<Role> roles;
  // Calls it about the project "shop".
  std::function<absl::Status(HiveClient&)> call;
  bool names_project = true;
};

template <typename Request, typename Response>
Method Unary(std::set<Role> roles, HiveClient::Method<Request, Response> method,
             Request request = {}) {
  constexpr bool kNamesProject = requires { request.project(); };
  if constexpr (kNamesProject) request.set_project("shop");
  return {std::move(roles),
          [method, request = std::move(request)](HiveClient& client) {
            return client.Call(method, request).status();
          },
          kNamesProject};
}

std::map<std::string, Method> EveryMethod() {
  const std::set<Role> testers = {ADMIN, CI, TESTER};
  const std::set<Role> readers = {ADMIN, CI, VIEWER};
  Publication publication = SyntheticPublication(kBuild, 3);
  publication.set_project("shop");
  BuildRequest build;
  build.set_project("shop");
  return {
      {"Identify", Unary({ADMIN, CI, TESTER, VIEWER}, &Hive::Stub::Identify)},
      {"FetchTasks", Unary(testers, &Hive::Stub::FetchTasks)},
      {"Upload", Unary(testers, &Hive::Stub::Upload)},
      {"Publish", {{ADMIN, CI}, [=](HiveClient& client) { return client.Publish(publication); }}},
      {"GetReport",
       {readers, [=](HiveClient& client) { return client.GetReport(build).status(); }}},
      {"GetProject", Unary(readers, &Hive::Stub::GetProject)},
      {"CreateToken", Unary({ADMIN}, &Hive::Stub::CreateToken)},
      {"ListTokens", Unary({ADMIN}, &Hive::Stub::ListTokens)},
      {"RevokeToken", Unary({ADMIN}, &Hive::Stub::RevokeToken)},
      {"ListTesters", Unary({ADMIN}, &Hive::Stub::ListTesters)},
      {"RevokeTester", Unary({ADMIN}, &Hive::Stub::RevokeTester)},
      {"HaltSteering", Unary({ADMIN}, &Hive::Stub::HaltSteering)},
      {"Delete", Unary({ADMIN}, &Hive::Stub::Delete)},
  };
}

TEST_F(ServerTest, EachRoleIsRefusedEverythingOutsideItsRights) {
  const std::map<std::string, Method> methods = EveryMethod();
  const auto& service = *Chunk::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const std::string name(service.method(i)->name());
    ASSERT_TRUE(methods.contains(name)) << "nothing says who may call " << name;
    const Method& method = methods.at(name);
    for (const Role role : {ADMIN, CI, TESTER, VIEWER}) {
      HiveClient client = As(role);
      const absl::Status status = method.call(client);
      EXPECT_EQ(absl::IsPermissionDenied(status), !method.roles.contains(role))
          << Role_Name(role) << " " << name << ": " << status;
    }
    for (const char* token : {"", "rh_made_up"}) {
      HiveClient stranger = With(token);
      EXPECT_EQ(method.call(stranger).code(), Code::kUnauthenticated) << name;
    }
  }
}

TEST_F(ServerTest, OneProjectCannotSeeOrChangeAnother) {
  ASSERT_TRUE(Upload(Uploading({Finds(1, Finding::kRace)})).ok());
  ASSERT_EQ(GetReport().executions(), 1);
  HiveClient rival = As(ADMIN, "rival");
  for (const auto& [name, method] : EveryMethod()) {
    if (method.names_project) EXPECT_EQ(method.call(rival).code(), Code::kPermissionDenied) << name;
  }
  // Nor by the ids of its build, token and tester.
  EXPECT_TRUE(rival.Call(&Hive::Stub::FetchTasks, Fetching()).value().assignments().empty());
  BuildRequest build;
  build.set_build_id(kBuild);
  EXPECT_EQ(rival.GetReport(build).status().code(), Code::kNotFound);
  DeleteRequest deletion;
  deletion.set_build(kBuild);
  EXPECT_EQ(rival.Call(&Hive::Stub::Delete, deletion).status().code(), Code::kNotFound);
  RevokeRequest revocation;
  revocation.set_id(As(TESTER).Call(&Hive::Stub::Identify, {}).value().id());
  EXPECT_EQ(rival.Call(&Hive::Stub::RevokeToken, revocation).status().code(), Code::kNotFound);
  revocation.set_id(TesterId(Fetching().installation()));
  EXPECT_EQ(rival.Call(&Hive::Stub::RevokeTester, revocation).status().code(), Code::kNotFound);

  ASSERT_TRUE(rival.Call(&Hive::Stub::Upload, Uploading({Finds(2, Finding::kRace)})).ok());
  ASSERT_TRUE(rival.Publish(SyntheticPublication(kBuild, 3)).ok());
  for (const auto& [project, location] : {std::pair("shop", "variable1"), {"rival", "variable2"}}) {
    const Report report = GetReport(project);
    EXPECT_EQ(report.executions(), 1);
    EXPECT_EQ(report.candidates(0).location(), location);
    EXPECT_EQ(report.candidates(0).verdict(), TRUE_RACE);
    EXPECT_EQ(report.candidates(1).verdict(), UNTESTED);
  }
}

TEST_F(ServerTest, ABadReportFailsAlone) {
  Evidence nameless = SyntheticExecution(kBuild);
  nameless.clear_id();
  UploadRequest request = Uploading({Finds(1, Finding::kRace), Finds(99, Finding::kRace), nameless,
                                     SyntheticExecution(0), Finds(2, Finding::kOrdered)});
  request.add_reports("\xff\xff");
  request.add_reports(std::string(MAX_REPORT_BYTES + 1, 'x'));
  for (int attempt = 0; attempt < 2; ++attempt) {
    const UploadResponse response = Upload(request).value();
    std::vector<int> refused;
    for (const auto& refusal : response.refusals()) refused.push_back(refusal.index());
    EXPECT_THAT(refused, testing::ElementsAre(1, 2, 3, 5, 6));
    EXPECT_EQ(GetReport().executions(), 2);
  }
}

TEST_F(ServerTest, RefusesWhatIsPastItsStatedLimits) {
  UploadRequest many = Uploading(std::vector(MAX_REPORTS_PER_UPLOAD + 1, Evidence()));
  EXPECT_THAT(Upload(many).status().message(), HasSubstr("over the limit of 256"));
  UploadRequest large = Uploading({});
  large.add_reports(std::string(size_t{2} * MAX_PAYLOAD_BYTES, 'x'));
  EXPECT_EQ(Upload(large).status().code(), Code::kResourceExhausted);
  Evidence deep = Finds(1, Finding::kRace);
  AccessRecord& access = *deep.mutable_observations(0)->mutable_races(0)->mutable_first();
  for (int i = 0; i < 1000; ++i) access.add_stack()->set_module(1);
  EXPECT_THAT(Upload(Uploading({deep})).value().refusals().at(0).reason(), HasSubstr("in a proof"));
  FetchTasksRequest fetch = Fetching();
  fetch.mutable_builds()->resize(MAX_BUILDS_PER_FETCH + 1, kBuild);
  EXPECT_THAT(As(TESTER).Call(&Hive::Stub::FetchTasks, fetch).status().message(),
              HasSubstr("over the limit of 16"));
}

TEST_F(ServerTest, AGreedyTesterDoesNotUseUpTheTokenThatItShares) {
  Restart({.rates = {.installation = 0.001}});
  const std::vector reports(MAX_REPORTS_PER_UPLOAD, SyntheticExecution(kBuild));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Upload(Uploading(reports)).ok());
  EXPECT_THAT(Upload(Uploading(reports)).status().message(), HasSubstr("tester is over its rate"));
  EXPECT_TRUE(Upload(Uploading(reports, 'b')).ok());

  Restart({.rates = {.token = 0.001}});
  for (const char tester : {'a', 'b', 'c'}) EXPECT_TRUE(Upload(Uploading(reports, tester)).ok());
  EXPECT_THAT(Upload(Uploading(reports, 'd')).status().message(), HasSubstr("token is over"));
}

TEST_F(ServerTest, QuotasHoldAndDeletingMakesRoom) {
  ASSERT_TRUE(Upload(Uploading({SyntheticExecution(77)})).value().refusals().empty());
  Restart({.quotas = {.builds = 1, .unpublished_bytes = 1}});
  EXPECT_EQ(As(CI).Publish(SyntheticPublication(2, 1)).code(), Code::kResourceExhausted);
  EXPECT_EQ(Upload(Uploading({SyntheticExecution(77)})).value().refusals_size(), 1);

  DeleteRequest deletion;
  deletion.set_build(kBuild);
  ASSERT_TRUE(As(ADMIN).Call(&Hive::Stub::Delete, deletion).ok());
  deletion.mutable_unpublished_evidence();
  ASSERT_TRUE(As(ADMIN).Call(&Hive::Stub::Delete, deletion).ok());
  EXPECT_TRUE(Upload(Uploading({SyntheticExecution(77)})).value().refusals().empty());
  EXPECT_TRUE(As(CI).Publish(SyntheticPublication(77, 1)).ok());
  EXPECT_EQ(GetReport().executions(), 1);
}

TEST_F(ServerTest, RevokingOneTesterSparesOthersWithTheSameToken) {
  ASSERT_TRUE(Upload(Uploading({Finds(1, Finding::kRace)}, 'a')).ok());
  ASSERT_TRUE(Upload(Uploading({Finds(2, Finding::kRace)}, 'b')).ok());
  ASSERT_EQ(GetReport().executions(), 2);
  RevokeRequest revocation;
  revocation.set_id(TesterId(std::string(16, 'a')));
  revocation.set_withdraw(true);
  ASSERT_TRUE(As(ADMIN).Call(&Hive::Stub::RevokeTester, revocation).ok());
  EXPECT_EQ(Upload(Uploading({}, 'a')).status().code(), Code::kPermissionDenied);
  EXPECT_TRUE(Upload(Uploading({}, 'b')).ok());
  const Report report = GetReport();
  EXPECT_EQ(report.candidates(0).location(), "variable2");
  EXPECT_EQ(report.candidates(1).verdict(), UNTESTED);

  revocation.set_id(As(TESTER).Call(&Hive::Stub::Identify, {}).value().id());
  ASSERT_TRUE(As(ADMIN).Call(&Hive::Stub::RevokeToken, revocation).ok());
  EXPECT_EQ(Upload(Uploading({}, 'b')).status().code(), Code::kUnauthenticated);
  EXPECT_EQ(GetReport().executions(), 0);
}

TEST_F(ServerTest, ACrashStopsGentleSteeringAndAHaltStopsAll) {
  ASSERT_TRUE(Upload(Uploading({Finds(1, Finding::kOrdered), Finds(2, Finding::kOrdered)})).ok());
  ASSERT_EQ(GetReport().executions(), 2);
  EXPECT_THAT(Steered(STEERING_GENTLE), testing::IsSupersetOf({1, 2}));
  EXPECT_THAT(Steered(STEERING_OFF), testing::IsEmpty());

  Evidence crash = Finds(1, Finding::kOrdered);
  crash.set_exit(EXIT_CRASH);
  crash.set_steered(true);
  crash.mutable_observations(0)->mutable_sites(0)->set_timeouts(1);
  ASSERT_TRUE(Upload(Uploading({crash}, 'b')).ok());
  ASSERT_EQ(GetReport().executions(), 3);
  EXPECT_THAT(Steered(STEERING_GENTLE),
              testing::AllOf(testing::Contains(2), testing::Not(testing::Contains(1))));
  EXPECT_THAT(Steered(STEERING_FULL), testing::Contains(1));

  HaltSteeringRequest halt;
  halt.set_halted(true);
  ASSERT_TRUE(As(ADMIN).Call(&Hive::Stub::HaltSteering, halt).ok());
  EXPECT_THAT(Steered(STEERING_FULL), testing::IsEmpty());
}

TEST_F(ServerTest, APublicationLargerThanOneMessageComesBackWhole) {
  ASSERT_TRUE(As(CI).Publish(SyntheticPublication(2, 12'000)).ok());
  const Report report = GetReport();
  EXPECT_GT(report.ByteSizeLong(), MAX_PAYLOAD_BYTES);
  EXPECT_EQ(report.candidates_size(), 12'000);
}

TEST_F(ServerTest, AnswersHealthChecksAndReflection) {
  grpc::GenericStub stub(
      grpc::CreateChannel(server_->grpc_address().ToString(), grpc::InsecureChannelCredentials()));
  const auto ask = [&](const char* method, const std::string& request) {
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    const grpc::Slice slice(request);
    const auto call = stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&slice, 1), &queue);
    grpc::ByteBuffer response;
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, nullptr);
    void* tag = nullptr;
    bool ok = false;
    grpc::Slice whole;
    EXPECT_TRUE(queue.Next(&tag, &ok) && status.ok() && response.DumpToSingleSlice(&whole).ok());
    return std::string(whole.begin(), whole.end());
  };
  // The status SERVING, and the request `list_services`.
  EXPECT_EQ(ask("/grpc.health.v1.Health/Check", ""), "\x08\x01");
  EXPECT_THAT(ask("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", "\x3a\x01*"),
              HasSubstr("racehive.Hive"));
}

}  // namespace
}  // namespace racehive
