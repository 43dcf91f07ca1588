#include "tests/crowd/load.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "agent/backoff.h"
#include "agent/client.h"
#include "agent/courier.h"
#include "agent/identifiers.h"
#include "agent/spool.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

std::string InstallationOf(const CrowdShape& shape, int64_t agent) {
  return absl::StrFormat("%016d", shape.first_agent + agent % shape.agents);
}

// Each agent has reached a tenth of the candidates.
Reach ReachOf(const CrowdShape& shape, int64_t agent) {
  constexpr int kOneIn = 10;
  Reach reach;
  reach.set_build_id(shape.build_id);
  for (int64_t id = 1 + agent % kOneIn;
       id <= shape.candidates && reach.candidates_size() < MAX_REACHED_PER_BUILD; id += kOneIn) {
    reach.add_candidates(id);
  }
  return reach;
}

// Makes reports cheaply, since the simulator shares the machine with the hive.
class Reports {
 public:
  explicit Reports(const CrowdShape& shape) : bodies_(4096) {
    std::mt19937_64 random(shape.first_agent);
    for (std::string& body : bodies_) {
      Evidence evidence =
          RandomEvidence(shape.build_id, shape.candidates, shape.observations, random);
      evidence.clear_id();
      body = evidence.SerializeAsString();
    }
  }

  UploadRequest Next(std::string installation, int count) {
    UploadRequest request;
    request.set_installation(std::move(installation));
    Evidence head;
    for (int i = 0; i < count; ++i) {
      // Two messages in a row parse as one.
      head.set_id(NewReportId());
      request.add_reports(head.SerializeAsString() + bodies_[turn_++ % bodies_.size()]);
    }
    return request;
  }

 private:
  std::vector<std::string> bodies_;
  std::atomic<size_t> turn_ = 0;
};

double SecondsSince(absl::Time start) { return absl::ToDoubleSeconds(absl::Now() - start); }

// One agent of a storm: it is either in a call or waiting out its back-off.
struct StormAgent {
  std::string installation;
  int spooled = Spool::kWaitingLimits.reports;
  int in_flight = 0;
  Backoff backoff;
  grpc::Alarm alarm;
  std::unique_ptr<Hive::Stub> stub;
  std::optional<grpc::ClientContext> context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<UploadResponse>> call;
  UploadResponse response;
  grpc::Status status;

  void StartUpload(const HiveAccess& hive, Reports& reports, grpc::CompletionQueue& queue) {
    const int most = stub == nullptr ? Courier::kFirstUpload : int{MAX_REPORTS_PER_UPLOAD};
    if (stub == nullptr) stub = NewHiveStub(hive);
    PrepareCall(hive, HiveClient::kTimeout, context.emplace());
    in_flight = std::min(spooled, most);
    call = stub->AsyncUpload(&*context, reports.Next(installation, in_flight), &queue);
    call->Finish(&response, &status, this);
  }
};

}  // namespace

Figures RunSteady(const HiveAccess& hive, const CrowdShape& shape, const SteadyLoad& load) {
  Reports reports(shape);
  HiveClient shared(hive);
  std::atomic<int64_t> uploads = 0;
  std::atomic<int64_t> fetches = 0;
  std::atomic<int64_t> acknowledged = 0;
  std::atomic<int64_t> failures = 0;
  std::vector<std::vector<double>> waits(load.concurrency);
  const absl::Time start = absl::Now();
  const auto take_turns = [&](std::atomic<int64_t>& turns, auto contact) {
    while (absl::Now() < start + load.length) {
      const int64_t turn = turns++;
      const auto reports_before = static_cast<double>(turn * load.reports_per_upload);
      const absl::Time due = start + absl::Seconds(load.rate > 0 ? reports_before / load.rate : 0);
      absl::SleepFor(due - absl::Now());
      std::optional<HiveClient> own;
      contact(load.reconnect ? own.emplace(hive) : shared, turn, due);
    }
  };
  const auto fetch_tasks = [&](HiveClient& client, int64_t turn) {
    FetchTasksRequest fetch;
    fetch.set_installation(InstallationOf(shape, turn));
    fetch.add_builds(shape.build_id);
    fetch.set_steering(STEERING_GENTLE);
    *fetch.add_reaches() = ReachOf(shape, turn);
    const auto tasks = client.Call(&Hive::Stub::FetchTasks, fetch);
    if (!tasks.ok() || tasks->assignments().empty()) ++failures;
  };
  const auto upload = [&](HiveClient& client, int64_t turn, absl::Time /*due*/) {
    const auto answer = client.Call(
        &Hive::Stub::Upload, reports.Next(InstallationOf(shape, turn), load.reports_per_upload));
    if (answer.ok()) {
      ABSL_CHECK(answer->refusals().empty()) << answer->refusals(0).reason();
      acknowledged += load.reports_per_upload;
      if (load.then_fetch) fetch_tasks(client, turn);
    } else {
      ++failures;
      absl::SleepFor(absl::Milliseconds(100));
    }
  };
  const auto keep_fetching = [&](std::vector<double>& seconds) {
    take_turns(fetches, [&](HiveClient& client, int64_t turn, absl::Time due) {
      fetch_tasks(client, turn);
      // From when it was due, so that a hive that holds up its callers is not flattered.
      seconds.push_back(SecondsSince(due));
    });
  };
  {
    std::vector<std::jthread> threads;
    for (std::vector<double>& own : waits) {
      threads.emplace_back([&] { take_turns(uploads, upload); });
      // On a thread of its own, since no agent waits for another's upload.
      if (load.rate > 0) threads.emplace_back(keep_fetching, std::ref(own));
    }
  }
  Figures figures = {{"seconds", SecondsSince(start)},
                     {"acknowledged", static_cast<double>(acknowledged)},
                     {"failures", static_cast<double>(failures)}};
  std::vector<double> all;
  for (const std::vector<double>& own : waits) all.insert(all.end(), own.begin(), own.end());
  if (!all.empty()) {
    std::ranges::sort(all);
    figures["fetch_p50"] = all[all.size() / 2];
    figures["fetch_p99"] = all[all.size() * 99 / 100];
  }
  return figures;
}

Figures RunStorm(const HiveAccess& hive, const CrowdShape& shape, int64_t reports) {
  Reports source(shape);
  absl::BitGen random;
  grpc::CompletionQueue queue;
  std::vector<StormAgent> agents(shape.agents);
  const absl::Time start = absl::Now();
  for (int i = 0; i < shape.agents; ++i) {
    agents[i].installation = InstallationOf(shape, i);
    agents[i].StartUpload(hive, source, queue);
  }
  Figures figures = {{"acknowledged", 0}, {"failures", 0}};
  bool ending = false;
  for (int active = shape.agents; active > 0;) {
    void* tag = nullptr;
    bool ok = false;
    ABSL_CHECK(queue.Next(&tag, &ok));
    StormAgent& agent = *static_cast<StormAgent*>(tag);
    const int sent = std::exchange(agent.in_flight, 0);
    const bool failed = sent > 0 && !agent.status.ok();
    agent.call.reset();
    agent.context.reset();
    if (sent > 0 && !failed) {
      agent.spooled -= sent;
      figures["acknowledged"] += sent;
    }
    figures["failures"] += failed;
    if (!ending && figures["acknowledged"] >= static_cast<double>(reports)) {
      ending = true;
      for (StormAgent& other : agents) other.alarm.Cancel();
    }
    if (failed || ending || agent.spooled == 0) agent.stub.reset();
    if (ending || agent.spooled == 0) {
      --active;
    } else if (failed) {
      agent.alarm.Set(&queue, absl::ToChronoTime(absl::Now() + agent.backoff.Next(random)), tag);
    } else {
      agent.StartUpload(hive, source, queue);
    }
  }
  figures["seconds"] = SecondsSince(start);
  return figures;
}

}  // namespace racehive
