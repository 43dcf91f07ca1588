// Changes what a project holds.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "hive/store/database.h"
#include "proto/project.pb.h"

namespace racehive {

// For each project.
struct Quotas {
  int64_t builds = 1000;
  // Candidate lists, symbol tables and sources.
  int64_t published_bytes = int64_t{16} << 30;
  // Evidence that waits for its build.
  int64_t unpublished_bytes = int64_t{256} << 20;
};

// Returns the builds.id. Publishing a build again adds its release, sources and symbol tables.
// ResourceExhausted past a quota.
absl::StatusOr<int64_t> PublishBuild(Database& database, int64_t project, Publication publication,
                                     const Quotas& quotas = {});

absl::StatusOr<ProjectInfo> DescribeProject(Database& database, int64_t project);

// The most recently seen first.
absl::StatusOr<std::vector<TesterInfo>> ListTesters(Database& database, int64_t project, int limit);

absl::Status HaltSteering(Database& database, int64_t project, bool halted);

// With its sources, evidence, verdicts and its part in the history of races.
absl::Status DeleteBuild(Database& database, int64_t project, int64_t build);
absl::Status DeleteSources(Database& database, int64_t project, int64_t build);
absl::Status DeleteUnpublishedEvidence(Database& database, int64_t project);

// What the hive consults on every call from a tester.
struct ProjectPolicy {
  bool steering_halted = false;
  absl::flat_hash_set<uint64_t> revoked_testers;
  int64_t unpublished_bytes = 0;
};

absl::StatusOr<ProjectPolicy> LoadPolicy(Database& database, int64_t project);

}  // namespace racehive
