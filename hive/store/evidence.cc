#include "hive/store/evidence.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"
#include "proto/batch.pb.h"

namespace racehive {
namespace {

// A commit costs as much as some fifty reports, so a busy hive gains by letting them gather.
constexpr absl::Duration kCommitInterval = absl::Milliseconds(4);

}  // namespace

absl::Status StoreReports(Database& database, std::span<const IncomingReport> reports) {
  std::vector<std::string> ids;
  ids.reserve(reports.size());
  for (const IncomingReport& report : reports) ids.push_back(absl::BytesToHexString(report.id));
  return database.Transact([&](Transaction& tx) {
    absl::flat_hash_set<std::string> fresh;
    for (const pqxx::row_ref row : Run(tx, kEvidenceSql, "add_receipts", ids)) {
      fresh.insert(BytesOf(row[0]));
    }
    std::map<std::pair<int64_t, uint64_t>, ReportBatch> batches;
    for (const IncomingReport& report : reports) {
      if (fresh.erase(report.id) == 0) continue;
      StoredReport& stored = *batches[{report.project, report.build_id}].add_reports();
      stored.set_tester(report.tester);
      stored.set_token(report.token);
      stored.set_evidence(report.evidence);
    }
    for (const auto& [build, batch] : batches) {
      Run(tx, kEvidenceSql, "add_batch", build.first, Signed(build.second), Serialize(batch));
    }
    return absl::OkStatus();
  });
}

struct GroupCommitter::Caller {
  std::span<const IncomingReport> reports;
  std::optional<absl::Status> result;
  absl::CondVar wake;
};

absl::Status GroupCommitter::Store(std::span<const IncomingReport> reports) {
  if (reports.empty()) return absl::OkStatus();
  size_t bytes = 0;
  for (const IncomingReport& report : reports) bytes += report.evidence.size();
  Caller self{.reports = reports};
  const absl::MutexLock lock(mutex_);
  if (waiting_.size() >= room_.callers || waiting_bytes_ + bytes > room_.bytes) {
    return absl::ResourceExhaustedError("the hive is busy; try again later");
  }
  waiting_.push_back(&self);
  waiting_bytes_ += bytes;
  while (committing_ && !self.result) self.wake.Wait(&mutex_);
  if (!self.result) CommitWaiting();
  return self.result.value_or(absl::InternalError("a commit left out its own caller"));
}

void GroupCommitter::CommitWaiting() {
  committing_ = true;
  const absl::Duration gathering = std::min(next_commit_ - absl::Now(), kCommitInterval);
  mutex_.unlock();
  absl::SleepFor(gathering);
  mutex_.lock();
  next_commit_ = absl::Now() + kCommitInterval;
  const std::vector<Caller*> group = std::exchange(waiting_, {});
  waiting_bytes_ = 0;
  mutex_.unlock();

  std::vector<IncomingReport> reports;
  for (const Caller* caller : group) {
    reports.insert(reports.end(), caller->reports.begin(), caller->reports.end());
  }
  const absl::Status result = StoreReports(database_, reports);

  mutex_.lock();
  for (Caller* caller : group) {
    caller->result = result;
    caller->wake.Signal();
  }
  committing_ = false;
  if (!waiting_.empty()) waiting_.front()->wake.Signal();
}

}  // namespace racehive
