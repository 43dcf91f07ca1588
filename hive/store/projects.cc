#include "hive/store/projects.h"

#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hive/core/build_index.h"
#include "hive/store/candidate_lists.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

constexpr size_t kMaxLabelLength = 200;

absl::Status CheckPublication(const BuildIndex& index, const Release& release) {
  for (const std::string& label :
       {release.program(), release.branch(), release.commit(), release.version()}) {
    if (label.size() > kMaxLabelLength) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a program, branch, commit or version may have ", kMaxLabelLength, " bytes at most"));
    }
  }
  if (index.list().build_id() == 0) return absl::InvalidArgumentError("the build has no id");
  for (const Candidate& candidate : index.list().candidates()) {
    bool whole = index.FindCandidate(candidate.id()) == &candidate;
    for (const uint64_t site : candidate.sites()) whole = whole && index.FindSite(site) != nullptr;
    if (!whole) {
      return absl::InvalidArgumentError(absl::StrCat("the candidate '", candidate.location(),
                                                     "' is listed twice or names an unknown site"));
    }
  }
  return absl::OkStatus();
}

void AddCandidates(Transaction& tx, int64_t build, const BuildIndex& index) {
  auto rows = pqxx::stream_to::table(
      tx, {"candidates"}, {"build", "id", "rank", "location", "file", "line", "files", "verdict"});
  for (const Candidate& candidate : index.list().candidates()) {
    const Place* first = nullptr;
    std::set<std::string> files;
    for (const uint64_t site : candidate.sites()) {
      for (const Place& place : index.FindSite(site)->places()) {
        if (first == nullptr) first = &place;
        files.insert(place.file());
      }
    }
    if (first == nullptr) first = &Place::default_instance();
    rows.write_values(build, Signed(candidate.id()), index.Rank(candidate.id()),
                      candidate.location(), first->file(), first->line(),
                      absl::StrJoin(files, "\n"), candidate.spin_flag() ? "SPIN_FLAG" : "UNTESTED");
  }
  rows.complete();
}

int64_t FindOrAddBuild(Transaction& tx, int64_t project, const BuildIndex& index) {
  const CandidateList& list = index.list();
  const pqxx::result known = Run(tx, kProjectsSql, "find_build", project, Signed(list.build_id()));
  if (!known.empty()) return known[0][0].as<int64_t>();
  const auto build =
      Run(tx, kProjectsSql, "add_build", project, Signed(list.build_id()),
          list.summary().failed_units().empty(), list.candidates_size(), list.ByteSizeLong())
          .one_field()
          .as<int64_t>();
  SaveCandidateList(tx, build, list);
  AddCandidates(tx, build, index);
  return build;
}

absl::Status CheckQuotas(Transaction& tx, int64_t project, const Quotas& quotas) {
  const auto [builds, bytes] =
      Run(tx, kProjectsSql, "usage", project).one_row().as<int64_t, int64_t>();
  if (builds <= quotas.builds && bytes <= quotas.published_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("a project may hold ", quotas.builds,
                                                   " builds and ", quotas.published_bytes >> 20,
                                                   " MiB; make room with `racehive admin delete`"));
}

absl::Status Delete(Database& database, std::string_view what, int64_t project, int64_t build) {
  return database.Transact([&](Transaction& tx) {
    Run(tx, kProjectsSql, "lock", project);
    Run(tx, kProjectsSql, what, project, build);
    Run(tx, kProjectsSql, "delete_unused_contents", project);
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<int64_t> PublishBuild(Database& database, int64_t project, Publication publication,
                                     const Quotas& quotas) {
  const BuildIndex index(std::move(*publication.mutable_candidates()));
  const Release& release = publication.release();
  RH_RETURN_IF_ERROR(CheckPublication(index, release));
  int64_t build = 0;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    Run(tx, kProjectsSql, "lock", project);
    build = FindOrAddBuild(tx, project, index);
    Run(tx, kProjectsSql, "add_release", project, build, release.program(), release.branch(),
        release.commit(), release.version());
    for (const SymbolTable& table : publication.symbols()) {
      Run(tx, kProjectsSql, "add_symbols", build, Signed(table.module()), Serialize(table));
    }
    for (const PublishedSource& source : publication.sources()) {
      Run(tx, kProjectsSql, "add_source", project, build, source.path(), Bytes(source.contents()));
    }
    return CheckQuotas(tx, project, quotas);
  }));
  return build;
}

absl::StatusOr<ProjectInfo> DescribeProject(Database& database, int64_t project) {
  ProjectInfo info;
  RH_RETURN_IF_ERROR(database.Read([&](Transaction& tx) {
    const pqxx::row described = Run(tx, kProjectsSql, "describe", project).one_row();
    info.set_name(described[0].view());
    info.set_steering_halted(described[1].as<bool>());
    info.set_unpublished_bytes(described[2].as<uint64_t>());
    info.set_published_bytes(Run(tx, kProjectsSql, "usage", project).one_row()[1].as<uint64_t>());
    for (const pqxx::row_ref row : Run(tx, kProjectsSql, "builds", project)) {
      BuildInfo& build = *info.add_builds();
      build.set_build_id(Unsigned(row[0]));
      build.mutable_release()->set_program(row[1].view());
      build.mutable_release()->set_branch(row[2].view());
      build.mutable_release()->set_commit(row[3].view());
      build.mutable_release()->set_version(row[4].view());
      build.set_published(row[5].as<int64_t>());
      build.set_candidates(row[6].as<uint32_t>());
      build.set_reports(row[7].as<uint64_t>());
    }
    return absl::OkStatus();
  }));
  return info;
}

absl::StatusOr<std::vector<TesterInfo>> ListTesters(Database& database, int64_t project,
                                                    int limit) {
  std::vector<TesterInfo> testers;
  RH_RETURN_IF_ERROR(database.Read([&](Transaction& tx) {
    for (const pqxx::row_ref row : Run(tx, kProjectsSql, "testers", project, limit)) {
      TesterInfo& tester = testers.emplace_back();
      tester.set_id(Unsigned(row[0]));
      tester.set_token(row[1].view());
      tester.set_reports(row[2].as<uint64_t>());
      tester.set_last_seen(row[3].as<int64_t>());
      tester.set_revoked(row[4].as<bool>());
      tester.set_withdrawn(row[5].as<bool>());
    }
    return absl::OkStatus();
  }));
  return testers;
}

absl::Status HaltSteering(Database& database, int64_t project, bool halted) {
  return database.Transact([&](Transaction& tx) {
    Run(tx, kProjectsSql, "halt", project, halted);
    return absl::OkStatus();
  });
}

absl::Status DeleteBuild(Database& database, int64_t project, int64_t build) {
  return Delete(database, "delete_build", project, build);
}

absl::Status DeleteSources(Database& database, int64_t project, int64_t build) {
  return Delete(database, "delete_sources", project, build);
}

absl::Status DeleteUnpublishedEvidence(Database& database, int64_t project) {
  return database.Transact([&](Transaction& tx) {
    Run(tx, kProjectsSql, "delete_unpublished", project);
    return absl::OkStatus();
  });
}

absl::StatusOr<ProjectPolicy> LoadPolicy(Database& database, int64_t project) {
  ProjectPolicy policy;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    const pqxx::row described = Run(tx, kProjectsSql, "describe", project).one_row();
    policy.steering_halted = described[1].as<bool>();
    policy.unpublished_bytes = described[2].as<int64_t>();
    for (const pqxx::row_ref row : Run(tx, kProjectsSql, "revoked_testers", project)) {
      policy.revoked_testers.insert(Unsigned(row[0]));
    }
    return absl::OkStatus();
  }));
  return policy;
}

}  // namespace racehive
