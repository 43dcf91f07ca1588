#include "hive/server/crowd.h"

#include <algorithm>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hive/core/tally.h"
#include "hive/store/fold.h"
#include "proto/evidence.pb.h"

namespace racehive {
namespace {

// The longest that a halt, or a crash on another machine, takes to stop a tester's steering.
constexpr uint32_t kLeaseSeconds = 300;
constexpr size_t kMaxProofBytes = 8 << 10;

absl::Status CheckCount(size_t count, size_t limit, std::string_view what) {
  if (count <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(count, " ", what, " is over the limit of ", limit));
}

}  // namespace

Crowd::Crowd(Database& database, BuildCache& builds, const Quotas& quotas)
    : database_(database),
      builds_(builds),
      quotas_(quotas),
      committer_(database, {}),
      published_(absl::Seconds(1), absl::Seconds(1), 10'000),
      // A quiet hive plans from the latest evidence, and a busy one from that of seconds ago.
      agendas_(absl::ZeroDuration(), absl::Seconds(2), 64) {}

absl::StatusOr<int64_t> Crowd::FindPublished(int64_t project, uint64_t build_id) {
  if (build_id == 0) return absl::InvalidArgumentError("no build has the id 0");
  const auto find = [&](const int64_t*) { return FindBuild(database_, project, build_id); };
  const auto build = published_.Get({project, build_id}, find);
  if (build.ok()) return **build;
  if (absl::IsNotFound(build.status())) return 0;
  return build.status();
}

absl::StatusOr<Crowd::Agenda> Crowd::LoadAgenda(int64_t build, const Agenda* previous) {
  Agenda agenda;
  if (previous != nullptr) {
    agenda = *previous;
  } else {
    agenda.tally = std::make_shared<BuildTally>();
    RH_ASSIGN_OR_RETURN(agenda.index, builds_.Index(build));
  }
  RH_RETURN_IF_ERROR(FoldBuild(database_, build, *agenda.index, FoldEffort::kQuick));
  RH_RETURN_IF_ERROR(UpdateTally(database_, build, agenda.revision, *agenda.tally));
  if (previous == nullptr || previous->revision != agenda.revision) {
    agenda.planner = std::make_shared<const Planner>(*agenda.index, *agenda.tally, kCrowdRules);
    agenda.turns = std::make_shared<std::atomic<uint64_t>>();
  }
  return agenda;
}

absl::Status Crowd::FetchTasks(const Tester& tester, const FetchTasksRequest& request,
                               FetchTasksResponse& response) {
  RH_RETURN_IF_ERROR(CheckCount(request.builds_size(), MAX_BUILDS_PER_FETCH, "builds in a call"));
  if (!Steering_IsValid(request.steering())) return absl::InvalidArgumentError("unknown steering");
  for (const Reach& reach : request.reaches()) {
    RH_RETURN_IF_ERROR(
        CheckCount(reach.candidates_size(), MAX_REACHED_PER_BUILD, "reached candidates"));
  }
  thread_local absl::InsecureBitGen random;
  for (const uint64_t build_id : request.builds()) {
    RH_ASSIGN_OR_RETURN(const int64_t build, FindPublished(tester.project, build_id));
    if (build == 0) continue;
    const auto agenda =
        agendas_.Get(build, [&](const Agenda* previous) { return LoadAgenda(build, previous); });
    if (absl::IsNotFound(agenda.status())) continue;
    RH_RETURN_IF_ERROR(agenda.status());
    const auto reach = std::ranges::find(request.reaches(), build_id, &Reach::build_id);
    *response.add_assignments() = (*agenda)->planner->Plan({
        .steering = tester.policy->steering_halted ? STEERING_OFF : request.steering(),
        .seed = absl::Uniform<uint64_t>(random),
        .turn = (*agenda)->turns->fetch_add(1, std::memory_order_relaxed),
        .reached =
            (reach != request.reaches().end() ? *reach : Reach::default_instance()).candidates(),
    });
  }
  response.set_lease_seconds(kLeaseSeconds);
  return absl::OkStatus();
}

absl::Status Crowd::Inspect(const Tester& tester, std::string_view bytes, Evidence& evidence) {
  RH_RETURN_IF_ERROR(CheckCount(bytes.size(), MAX_REPORT_BYTES, "bytes in a report"));
  if (!evidence.ParseFromString(bytes)) return absl::InvalidArgumentError("the report is damaged");
  if (evidence.id().size() != kReportIdBytes) {
    return absl::InvalidArgumentError("a report's id has 16 bytes");
  }
  // Tallies keep proofs whole.
  for (const Observation& seen : evidence.observations()) {
    for (const RaceRecord& race : seen.races()) {
      RH_RETURN_IF_ERROR(CheckCount(race.ByteSizeLong(), kMaxProofBytes, "bytes in a proof"));
    }
  }
  RH_ASSIGN_OR_RETURN(const int64_t build, FindPublished(tester.project, evidence.build_id()));
  if (build == 0) {
    if (tester.policy->unpublished_bytes < quotas_.unpublished_bytes) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "the build is not published, and the project has no room for more such evidence");
  }
  const auto index = builds_.Index(build);
  if (absl::IsNotFound(index.status())) return absl::InvalidArgumentError(index.status().message());
  RH_RETURN_IF_ERROR(index.status());
  return CheckEvidence(**index, evidence);
}

absl::Status Crowd::Upload(const Tester& tester, const UploadRequest& request,
                           UploadResponse& response) {
  RH_RETURN_IF_ERROR(
      CheckCount(request.reports_size(), MAX_REPORTS_PER_UPLOAD, "reports in a call"));
  std::vector<IncomingReport> accepted;
  google::protobuf::Arena arena;
  Evidence& evidence = *google::protobuf::Arena::Create<Evidence>(&arena);
  for (int i = 0; i < request.reports_size(); ++i) {
    const absl::Status status = Inspect(tester, request.reports(i), evidence);
    if (absl::IsInvalidArgument(status)) {
      UploadResponse::Refusal& refusal = *response.add_refusals();
      refusal.set_index(i);
      refusal.set_reason(status.message());
      continue;
    }
    RH_RETURN_IF_ERROR(status);
    accepted.push_back({.id = evidence.id(),
                        .project = tester.project,
                        .build_id = evidence.build_id(),
                        .tester = tester.id,
                        .token = tester.token,
                        .evidence = request.reports(i)});
  }
  return committer_.Store(accepted);
}

}  // namespace racehive
