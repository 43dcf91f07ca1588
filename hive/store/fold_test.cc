#include "hive/store/fold.h"

#include <algorithm>
#include <random>
#include <thread>

#include "absl/time/clock.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "hive/core/tally.h"
#include "hive/store/builds.h"
#include "hive/store/evidence.h"
#include "hive/store/projects.h"
#include "hive/store/sql.h"
#include "hive/store/test_database.h"
#include "hive/store/tokens.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

constexpr int kCandidates = 60;

struct Sent {
  uint64_t tester;
  Evidence evidence;
};

// Leaves out what depends on when reports arrived, and candidates with no evidence.
BuildTally Timeless(BuildTally tally) {
  const auto clear = [](Sightings& sightings) {
    sightings.clear_first_seen();
    sightings.clear_last_seen();
  };
  BuildTally result;
  *result.mutable_executions() = tally.executions();
  for (auto& [id, candidate] : *tally.mutable_candidates()) {
    if (candidate.trials() == 0) continue;
    clear(*candidate.mutable_reached());
    for (RaceTally& race : *candidate.mutable_races()) clear(*race.mutable_sightings());
    (*result.mutable_candidates())[id] = candidate;
  }
  return result;
}

class FoldTest : public testing::Test {
 protected:
  int64_t Publish(uint64_t build_id, int candidates = kCandidates, const char* branch = "main",
                  bool fully_analysed = true) {
    Publication publication = SyntheticPublication(build_id, candidates);
    publication.mutable_release()->set_branch(branch);
    if (!fully_analysed) publication.mutable_candidates()->mutable_summary()->add_failed_units("a");
    return PublishBuild(*database_, who_.project, publication).value();
  }

  IncomingReport Incoming(const Sent& sent, std::string_view bytes) const {
    return {sent.evidence.id(), who_.project,    sent.evidence.build_id(),
            sent.tester,        who_.token.id(), bytes};
  }

  void Store(std::span<const Sent> reports) {
    std::vector<std::string> bytes;
    for (const Sent& sent : reports) bytes.push_back(sent.evidence.SerializeAsString());
    std::vector<IncomingReport> incoming;
    incoming.reserve(bytes.size());
    for (size_t i = 0; i < bytes.size(); ++i) incoming.push_back(Incoming(reports[i], bytes[i]));
    ASSERT_EQ(StoreReports(*database_, incoming), absl::OkStatus());
  }

  void Fold(int64_t build, FoldEffort effort = FoldEffort::kAll) {
    ASSERT_EQ(FoldBuild(*database_, build, *cache_.Index(build).value(), effort), absl::OkStatus());
  }

  void Tell(uint64_t build_id, uint64_t tester, uint64_t candidate, Finding finding) {
    Sent sent{tester, SyntheticExecution(build_id)};
    AddFinding(candidate, finding, sent.evidence);
    Store({&sent, 1});
    Fold(FindBuild(*database_, who_.project, build_id).value());
  }

  static std::vector<Sent> RandomReports(uint64_t build_id, int count, std::mt19937_64& random) {
    std::vector<Sent> reports;
    reports.reserve(count);
    for (int i = 0; i < count; ++i) {
      reports.push_back({1 + random() % 5, RandomEvidence(build_id, kCandidates, 20, random)});
    }
    return reports;
  }

  void ExpectCounts(int64_t build, const std::vector<Sent>& reports) {
    Fold(build);
    BuildTally expected;
    for (const Sent& sent : reports) {
      AddEvidence(*cache_.Index(build).value(), sent.evidence, {sent.tester}, expected);
    }
    google::protobuf::util::MessageDifferencer differencer;
    std::string differences;
    differencer.ReportDifferencesToString(&differences);
    EXPECT_TRUE(
        differencer.Compare(Timeless(expected), Timeless(LoadTally(*database_, build).value())))
        << differences;
    EXPECT_EQ(Ask("SELECT reports FROM builds WHERE id = " + std::to_string(build)),
              std::to_string(reports.size()));
  }

  std::string Ask(const std::string& query) {
    std::string answer;
    EXPECT_EQ(database_->Read([&](Transaction& tx) {
      answer = tx.exec(query).one_field().view();
      return absl::OkStatus();
    }),
              absl::OkStatus());
    return answer;
  }

  std::string Verdicts(int64_t build) {
    return Ask("SELECT string_agg(verdict, ' ' ORDER BY id) FROM candidates WHERE build = " +
               std::to_string(build));
  }

  std::string History() { return Ask("SELECT state FROM race_history WHERE branch = 'main'"); }

  const std::unique_ptr<Database> database_ = NewTestDatabase();
  const Principal who_ =
      Authenticate(*database_, CreateToken(*database_, "shop", CI, "ci").value()).value();
  BuildCache cache_{*database_};
};

TEST_F(FoldTest, VerdictsDependOnNeitherOrderNorDuplicatesNorWhenFoldsHappen) {
  std::string first_verdicts;
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    const int64_t build = Publish(seed);
    std::mt19937_64 random(0);
    const std::vector<Sent> reports = RandomReports(seed, 150, random);
    random.seed(seed);
    std::vector<Sent> sent = reports;
    std::ranges::sample(reports, std::back_inserter(sent), 100, random);
    std::ranges::shuffle(sent, random);
    for (std::span<const Sent> rest = sent; !rest.empty();) {
      const size_t count = std::min<size_t>(rest.size(), 1 + random() % 40);
      Store(rest.first(count));
      rest = rest.subspan(count);
      if (random() % 2 == 0) Fold(build, static_cast<FoldEffort>(random() % 3));
    }
    ExpectCounts(build, reports);
    if (seed == 1) first_verdicts = Verdicts(build);
    EXPECT_EQ(Verdicts(build), first_verdicts);
  }
  for (const char* verdict : {"TRUE_RACE", "SUSPECTED", "TESTING", "UNTESTED", "LIKELY_FALSE"}) {
    EXPECT_NE(first_verdicts.find(verdict), std::string::npos) << verdict;
  }
}

TEST_F(FoldTest, ReplicasThatAreSentTheSameReportsCountThemOnce) {
  const int64_t build = Publish(1);
  std::mt19937_64 random(1);
  const std::vector<Sent> reports = RandomReports(1, 60, random);
  GroupCommitter replicas[] = {{*database_, {}}, {*database_, {}}};
  {
    std::vector<std::jthread> callers;
    callers.reserve(6);
    for (int caller = 0; caller < 6; ++caller) {
      callers.emplace_back([&, caller] {
        for (size_t i = 0; i < reports.size(); ++i) {
          const Sent& sent = reports[caller < 3 ? i : reports.size() - 1 - i];
          const std::string bytes = sent.evidence.SerializeAsString();
          EXPECT_EQ(replicas[caller % 2].Store({{Incoming(sent, bytes)}}), absl::OkStatus());
          if (i % 10 == 0) Fold(build, FoldEffort::kShare);
        }
      });
    }
  }
  ExpectCounts(build, reports);
}

TEST_F(FoldTest, ACommitterWithNoRoomRefusesAndStoresNothing) {
  const Sent sent{1, SyntheticExecution(1)};
  EXPECT_TRUE(absl::IsResourceExhausted(
      GroupCommitter(*database_, {.bytes = 3}).Store({{Incoming(sent, "four")}})));
  EXPECT_EQ(Ask("SELECT count(*) FROM receipts"), "0");
}

TEST_F(FoldTest, EvidenceWaitsForItsBuildAndIsCheckedThen) {
  std::mt19937_64 random(1);
  const std::vector<Sent> reports = RandomReports(1, 10, random);
  Store(reports);
  Sent stray{1, SyntheticExecution(1)};
  AddFinding(kCandidates + 1, Finding::kRace, stray.evidence);
  Store({&stray, 1});
  EXPECT_TRUE(ListDueBuilds(*database_).value().empty());
  EXPECT_GT(LoadPolicy(*database_, who_.project).value().unpublished_bytes, 0);
  const int64_t build = Publish(1);
  EXPECT_EQ(ListDueBuilds(*database_).value().size(), 1);
  ExpectCounts(build, reports);
  EXPECT_TRUE(ListDueBuilds(*database_).value().empty());
}

TEST_F(FoldTest, ExpiryLeavesVerdictsDeduplicationAndWithdrawalWhole) {
  const int64_t build = Publish(1);
  std::mt19937_64 random(1);
  std::vector<Sent> reports = RandomReports(1, 120, random);
  const absl::Time tomorrow = absl::Now() + absl::Hours(24);
  for (const int start : {0, 40}) {
    Store(std::span(reports).subspan(start, 40));
    Fold(build);
    EXPECT_TRUE(ListExpiringBuilds(*database_, absl::Now() - absl::Hours(1)).value().empty());
    ASSERT_EQ(ListExpiringBuilds(*database_, tomorrow).value(), std::vector{build});
    ASSERT_EQ(ExpireReports(*database_, build, *cache_.Index(build).value(), tomorrow),
              absl::OkStatus());
  }
  EXPECT_EQ(Ask("SELECT count(*) FROM batches"), "0");
  Store(reports);
  ExpectCounts(build, reports);

  ASSERT_EQ(RevokeTester(*database_, who_.project, 2, true), absl::OkStatus());
  // As from a replica that has not yet heard of it.
  Store({{Sent{2, SyntheticExecution(1)}}});
  ASSERT_GT(std::erase_if(reports, [](const Sent& sent) { return sent.tester == 2; }), 0);
  ExpectCounts(build, reports);
}

TEST_F(FoldTest, WithdrawingTheOnlyProofUndoesTheVerdict) {
  const int64_t build = Publish(1, 1);
  Tell(1, 7, 1, Finding::kRace);
  ASSERT_EQ(RevokeTester(*database_, who_.project, 7, false), absl::OkStatus());
  Fold(build);
  EXPECT_EQ(Verdicts(build), "TRUE_RACE");
  ASSERT_EQ(RevokeToken(*database_, who_.project, who_.token.id(), true), absl::OkStatus());
  Fold(build);
  EXPECT_EQ(Verdicts(build), "UNTESTED");
}

TEST_F(FoldTest, AbsurdCountsDoNotStopTheFolds) {
  const int64_t build = Publish(1);
  for (int i = 0; i < 3; ++i) {
    Sent sent{1, SyntheticExecution(1)};
    sent.evidence.set_cpu_micros(~uint64_t{0} >> 1);
    Store({&sent, 1});
    Fold(build);
  }
  EXPECT_EQ(LoadTally(*database_, build).value().executions().executions(), 3);
}

TEST_F(FoldTest, OnlyALaterWholeBuildOfTheSameBranchFixesARace) {
  Publish(1, 2);
  Tell(1, 1, 2, Finding::kRace);
  EXPECT_EQ(History(), "OPEN");
  Publish(2, 1, "feature");
  Publish(3, 1, "main", false);
  Publish(4, 2);
  EXPECT_EQ(History(), "OPEN");
  Publish(5, 1);
  EXPECT_EQ(History(), "FIXED");
  Tell(1, 1, 2, Finding::kRace);
  Tell(4, 1, 2, Finding::kRace);
  EXPECT_EQ(History(), "FIXED");
  Publish(6, 2);
  Tell(6, 1, 2, Finding::kRace);
  EXPECT_EQ(History(), "REGRESSED");
  Publish(7, 2);
  for (int trial = 0; trial < 30; ++trial) Tell(7, trial % 3, 2, Finding::kNeverShared);
  EXPECT_EQ(History(), "FIXED");
}

}  // namespace
}  // namespace racehive
