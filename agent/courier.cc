#include "agent/courier.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "absl/random/random.h"
#include "absl/time/clock.h"
#include "agent/backoff.h"
#include "agent/client.h"
#include "agent/leases.h"
#include "base/status_macros.h"

namespace racehive {

Courier::Courier(HiveAccess access, Steering steering, const std::filesystem::path& folder,
                 StateFile& state, bool resting)
    : access_(std::move(access)),
      steering_(steering),
      state_(state),
      spool_(folder),
      resting_(resting) {
  // gRPC's threads inherit the mask from this one.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread(&Courier::Run, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Courier::~Courier() { Finish(absl::ZeroDuration()).IgnoreError(); }

void Courier::Post(std::vector<Evidence> reports, const std::set<uint64_t>& builds) {
  const absl::MutexLock lock(mutex_);
  std::ranges::move(reports, std::back_inserter(reports_));
  builds_.insert(builds.begin(), builds.end());
}

std::optional<AgentState> Courier::TakeNews() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(news_, std::nullopt);
}

absl::Status Courier::Finish(absl::Duration patience) {
  {
    const absl::MutexLock lock(mutex_);
    finishing_ = true;
    if (!mutex_.AwaitWithTimeout(absl::Condition(&finished_), patience)) {
      out_of_time_ = true;
      if (client_ != nullptr) client_->Cancel();
    }
  }
  if (thread_.joinable()) thread_.join();
  return last_attempt();
}

absl::Status Courier::last_attempt() {
  const absl::MutexLock lock(mutex_);
  return last_attempt_;
}

void Courier::Rest(bool resting) {
  const absl::MutexLock lock(mutex_);
  woken_ |= resting_ && !resting;
  resting_ = resting;
}

bool Courier::HasPost() const {
  return finishing_ || woken_ || !reports_.empty() || !builds_.empty();
}

void Courier::Run() {
  absl::BitGen random;
  Backoff backoff;
  absl::Status status;
  std::set<uint64_t> wanted;
  // Never, while there is nothing to try again.
  absl::Time retry = absl::InfinitePast();
  for (bool last = false; !last;) {
    std::vector<Evidence> reports;
    bool resting = false;
    {
      const absl::MutexLock lock(mutex_);
      mutex_.AwaitWithDeadline(absl::Condition(this, &Courier::HasPost), retry);
      reports = std::exchange(reports_, {});
      wanted.merge(std::exchange(builds_, {}));
      last = finishing_;
      resting = resting_;
      woken_ = false;
    }
    const bool has_news = !reports.empty();
    resting &= std::ranges::all_of(reports, [](const Evidence& report) {
      return report.observations().empty() && report.exit() <= EXIT_CLEAN;
    });
    Keep(std::move(reports));
    if (!status.ok() && !last && absl::Now() < retry) continue;
    status = resting ? absl::OkStatus() : Contact(wanted, has_news);
    if (status.ok()) backoff.Reset();
    retry = status.ok() ? absl::InfiniteFuture() : absl::Now() + backoff.Next(random);
    const absl::MutexLock lock(mutex_);
    last_attempt_ = status;
    finished_ = last;
  }
}

void Courier::Keep(std::vector<Evidence> reports) {
  if (reports.empty()) return;
  for (const Evidence& report : reports) spool_.Add(report);
  state_.Update([&](AgentState& state) {
    // One execution may give a report for each of several builds.
    std::map<uint64_t, uint32_t> by_build;
    uint32_t executions = 0;
    for (const Evidence& report : reports) {
      executions = std::max(executions, by_build[report.build_id()] += report.executions());
      state.set_cpu_micros(state.cpu_micros() + report.cpu_micros());
      state.set_overhead_micros(state.overhead_micros() + report.overhead_micros());
      EndLeaseAfterHarm(report, state);
      NoteReach(report, state);
    }
    state.set_executions(state.executions() + executions);
    state.set_dropped(state.dropped() + spool_.TakeDropped());
  });
}

absl::Status Courier::Contact(std::set<uint64_t>& builds, bool upload_first) {
  std::vector<Spool::Item> items = spool_.NextUpload(kFirstUpload);
  if (items.empty() && builds.empty()) return absl::OkStatus();
  if (installation_.empty()) installation_ = state_.Update([](AgentState&) {}).installation();
  // A connection for each contact: a hive then holds few, however large its crowd.
  HiveClient client(access_);
  {
    const absl::MutexLock lock(mutex_);
    if (out_of_time_) client.Cancel();
    client_ = &client;
  }
  const absl::Status status = [&] {
    // New evidence improves the next tasks, but a program should not wait behind old evidence.
    if (upload_first && !items.empty()) {
      RH_RETURN_IF_ERROR(Upload(client, items));
      items = spool_.NextUpload();
    }
    if (!builds.empty()) RH_RETURN_IF_ERROR(Fetch(client, builds));
    builds.clear();
    for (; !items.empty(); items = spool_.NextUpload()) RH_RETURN_IF_ERROR(Upload(client, items));
    return absl::OkStatus();
  }();
  state_.Update([&](AgentState& state) {
    state.set_hive(access_.address.ToString());
    state.set_failure(status.message());
    state.set_dropped(state.dropped() + spool_.TakeDropped());
    if (status.ok()) state.set_last_contact(absl::ToUnixSeconds(absl::Now()));
  });
  const absl::MutexLock lock(mutex_);
  client_ = nullptr;
  return status;
}

absl::Status Courier::Upload(HiveClient& client, const std::vector<Spool::Item>& items) {
  UploadRequest request;
  request.set_installation(installation_);
  for (const Spool::Item& item : items) request.add_reports(item.evidence);
  RH_ASSIGN_OR_RETURN(const UploadResponse response, client.Call(&Hive::Stub::Upload, request));
  std::set<size_t> refusals;
  for (const UploadResponse::Refusal& refusal : response.refusals()) {
    refusals.insert(refusal.index());
  }
  std::vector<Spool::Item> sent;
  std::vector<Spool::Item> refused;
  for (size_t i = 0; i < items.size(); ++i) {
    (refusals.contains(i) ? refused : sent).push_back(items[i]);
  }
  spool_.Settle(sent, Spool::Shelf::kSent);
  spool_.Settle(refused, Spool::Shelf::kRefused);
  state_.Update([&](AgentState& state) {
    state.set_sent(state.sent() + sent.size());
    state.set_refused(state.refused() + refused.size());
    if (!refusals.empty()) state.set_last_refusal(response.refusals(0).reason());
  });
  return absl::OkStatus();
}

absl::Status Courier::Fetch(HiveClient& client, const std::set<uint64_t>& builds) {
  FetchTasksRequest request;
  request.set_installation(installation_);
  request.set_steering(steering_);
  for (const uint64_t build : builds) {
    if (request.builds_size() < MAX_BUILDS_PER_FETCH) request.add_builds(build);
  }
  AddReach(state_.Read(), request);
  const absl::Time asked = absl::Now();
  const auto response = client.Call(&Hive::Stub::FetchTasks, request);
  RH_RETURN_IF_ERROR(response.status());
  AgentState updated =
      state_.Update([&](AgentState& state) { RenewLeases(request, *response, asked, state); });
  const absl::MutexLock lock(mutex_);
  news_ = std::move(updated);
  return absl::OkStatus();
}

}  // namespace racehive
