#include "hive/store/fold.h"

#include <map>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "base/status_macros.h"
#include "hive/core/tally.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"
#include "hive/store/verdicts.h"
#include "proto/batch.pb.h"

namespace racehive {
namespace {

constexpr int kPagesInShare = 8;

// A tester, and the token that it used.
using Sender = std::pair<int64_t, int64_t>;

// One build, locked for the length of a transaction.
class LockedBuild {
 public:
  // `row` is from the statement "lock".
  LockedBuild(Transaction& tx, int64_t build, const BuildIndex& index, pqxx::row_ref row)
      : tx_(tx),
        index_(index),
        build_(build),
        project_(row[0].as<int64_t>()),
        build_id_(row[1].as<int64_t>()),
        stale_(row[2].as<bool>()),
        reports_(row[4].as<int64_t>()) {
    Parse(row[3], executions_);
    for (const pqxx::row_ref gone : Run(tx, kFoldSql, "withdrawn", project_)) {
      (gone[0].as<bool>() ? withdrawn_testers_ : withdrawn_tokens_).insert(gone[1].as<int64_t>());
    }
  }

  int64_t LastUncountedBatch() {
    return Run(tx_, kFoldSql, "last_batch", project_, build_id_).one_field().as<int64_t>();
  }

  // Counts up to `pages` of new reports, and returns whether that reached the batch `last`.
  bool Fold(int pages, int64_t last) {
    BuildTally tally;
    if (stale_) {
      Recount(tally);
    } else {
      *tally.mutable_executions() = executions_;
    }
    std::map<Sender, Activity> senders;
    std::vector<int64_t> batches;
    bool done = last == 0;
    for (int page = 0; page < pages && !done; ++page) {
      const auto count = [&](Sender sender, const Evidence& evidence, const Origin& origin) {
        AddEvidence(index_, evidence, origin, tally);
        senders[sender].Add(evidence, origin.received);
        ++reports_;
      };
      done = !ReadPage(false, absl::InfiniteFuture(), batches, count) || batches.back() >= last;
    }
    if (batches.empty() && !stale_) return true;
    Run(tx_, kFoldSql, "mark_folded", batches);
    SaveVerdicts(tx_, build_, index_, std::move(tally), reports_,
                 stale_ ? TallyIs::kWhole : TallyIs::kAddition);
    CountTesters(senders);
    return done;
  }

  void Expire(absl::Time cutoff) {
    std::map<Sender, std::pair<BuildTally, int64_t>> summaries;
    std::vector<int64_t> batches;
    ReadPage(true, cutoff, batches,
             [&](Sender sender, const Evidence& evidence, const Origin& origin) {
               auto& [tally, reports] = summaries[sender];
               AddEvidence(index_, evidence, origin, tally);
               ++reports;
             });
    for (auto& [sender, summary] : summaries) {
      BuildTally earlier;
      Parse(Run(tx_, kFoldSql, "expired", build_, sender.first, sender.second).one_field_ref(),
            earlier);
      Merge(earlier, summary.first);
      Run(tx_, kFoldSql, "save_expired", build_, sender.first, sender.second,
          Serialize(summary.first), summary.second);
    }
    Run(tx_, kFoldSql, "delete_batches", batches);
  }

 private:
  using Visitor = absl::FunctionRef<void(Sender, const Evidence&, const Origin&)>;

  struct Activity {
    absl::Time first = absl::InfiniteFuture();
    absl::Time last = absl::InfinitePast();
    int64_t reports = 0;
    int64_t executions = 0;
    uint64_t cpu_micros = 0;
    uint64_t overhead_micros = 0;

    void Add(const Evidence& evidence, absl::Time received) {
      first = std::min(first, received);
      last = std::max(last, received);
      ++reports;
      executions += evidence.executions();
      cpu_micros += evidence.cpu_micros();
      overhead_micros += evidence.overhead_micros();
    }
  };

  bool Counts(Sender sender) const {
    return !withdrawn_testers_.contains(sender.first) && !withdrawn_tokens_.contains(sender.second);
  }

  // Visits the reports that count in the batches after the last of `batches`, and appends their
  // ids. Returns whether there were any.
  bool ReadPage(bool folded, absl::Time cutoff, std::vector<int64_t>& batches, Visitor visit) {
    const size_t before = batches.size();
    ReportBatch batch;
    Evidence evidence;
    for (const pqxx::row_ref row : Run(tx_, kFoldSql, "page", project_, build_id_, folded,
                                       batches.empty() ? 0 : batches.back())) {
      const absl::Time received = absl::FromUnixSeconds(row[1].as<int64_t>());
      if (received >= cutoff) break;
      batches.push_back(row[0].as<int64_t>());
      Parse(row[2], batch);
      for (const StoredReport& report : batch.reports()) {
        const Sender sender(Signed(report.tester()), report.token());
        // What came before its build was published has not been checked.
        if (Counts(sender) && evidence.ParseFromString(report.evidence()) &&
            CheckEvidence(index_, evidence).ok()) {
          visit(sender, evidence, {report.tester(), received});
        }
      }
    }
    return batches.size() > before;
  }

  // Adds up again all that had been counted, less what is withdrawn.
  void Recount(BuildTally& tally) {
    reports_ = 0;
    std::optional<int64_t> tester;
    for (int64_t token = 0;;) {
      const pqxx::result rows = Run(tx_, kFoldSql, "expired_page", build_, tester, token);
      if (rows.empty()) break;
      for (const pqxx::row_ref row : rows) {
        tester = row[0].as<int64_t>();
        token = row[1].as<int64_t>();
        if (!Counts({*tester, token})) continue;
        BuildTally expired;
        Parse(row[2], expired);
        Merge(expired, tally);
        reports_ += row[3].as<int64_t>();
      }
    }
    const auto count = [&](Sender, const Evidence& evidence, const Origin& origin) {
      AddEvidence(index_, evidence, origin, tally);
      ++reports_;
    };
    for (std::vector<int64_t> batches; ReadPage(true, absl::InfiniteFuture(), batches, count);) {
      batches = {batches.back()};
    }
  }

  void CountTesters(const std::map<Sender, Activity>& senders) {
    constexpr uint64_t kMaxMicros = uint64_t{1} << 50;
    std::vector<int64_t> testers, tokens, first, last, reports, executions, cpu, overhead;
    for (const auto& [sender, activity] : senders) {
      testers.push_back(sender.first);
      tokens.push_back(sender.second);
      first.push_back(absl::ToUnixSeconds(activity.first));
      last.push_back(absl::ToUnixSeconds(activity.last));
      reports.push_back(activity.reports);
      executions.push_back(activity.executions);
      cpu.push_back(Signed(std::min(activity.cpu_micros, kMaxMicros)));
      overhead.push_back(Signed(std::min(activity.overhead_micros, kMaxMicros)));
    }
    Run(tx_, kFoldSql, "count_testers", project_, build_, testers, tokens, first, last, reports,
        executions, cpu, overhead);
  }

  Transaction& tx_;
  const BuildIndex& index_;
  const int64_t build_;
  const int64_t project_;
  const int64_t build_id_;
  const bool stale_;
  int64_t reports_;
  ExecutionTally executions_;
  absl::flat_hash_set<int64_t> withdrawn_testers_;
  absl::flat_hash_set<int64_t> withdrawn_tokens_;
};

}  // namespace

absl::StatusOr<std::vector<DueBuild>> ListDueBuilds(Database& database) {
  std::vector<DueBuild> due;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    for (const pqxx::row_ref row : Run(tx, kFoldSql, "due")) {
      due.push_back({row[0].as<int64_t>(), row[1].as<int64_t>()});
    }
    return absl::OkStatus();
  }));
  return due;
}

absl::Status FoldBuild(Database& database, int64_t build, const BuildIndex& index,
                       FoldEffort effort) {
  const bool quick = effort == FoldEffort::kQuick;
  // Fixed at the start, or a busy build would never be done.
  std::optional<int64_t> last;
  bool done = false;
  do {
    RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
      const pqxx::result rows = Run(tx, kFoldSql, quick ? "try_lock" : "lock", build);
      done = true;
      if (rows.empty()) return absl::OkStatus();
      LockedBuild locked(tx, build, index, rows[0]);
      if (!last) last = locked.LastUncountedBatch();
      done = locked.Fold(quick ? 1 : kPagesInShare, *last);
      return absl::OkStatus();
    }));
  } while (!done && effort == FoldEffort::kAll);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> ListExpiringBuilds(Database& database, absl::Time cutoff) {
  std::vector<int64_t> builds;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    for (const pqxx::row_ref row : Run(tx, kFoldSql, "expiring", absl::ToUnixSeconds(cutoff))) {
      builds.push_back(row[0].as<int64_t>());
    }
    return absl::OkStatus();
  }));
  return builds;
}

absl::Status ExpireReports(Database& database, int64_t build, const BuildIndex& index,
                           absl::Time cutoff) {
  return database.Transact([&](Transaction& tx) {
    const pqxx::result rows = Run(tx, kFoldSql, "lock", build);
    if (!rows.empty()) LockedBuild(tx, build, index, rows[0]).Expire(cutoff);
    return absl::OkStatus();
  });
}

}  // namespace racehive
