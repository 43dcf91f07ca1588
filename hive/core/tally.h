// Folds evidence into tallies. The result does not depend on the order of the calls. Counting a
// report only once is the caller's job.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "hive/core/build_index.h"
#include "proto/evidence.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

// `Sightings.testers` counts exactly up to this many.
inline constexpr int kCountedTesters = 16;

// Who sent a report, and when it arrived.
struct Origin {
  uint64_t tester = 0;
  absl::Time received = absl::UnixEpoch();
};

// InvalidArgument if the evidence names a candidate or a site that the build does not have.
absl::Status CheckEvidence(const BuildIndex& build, const Evidence& evidence);

// The evidence must have passed `CheckEvidence`.
void AddEvidence(const BuildIndex& build, const Evidence& evidence, const Origin& origin,
                 BuildTally& tally);

void Merge(const ExecutionTally& from, ExecutionTally& into);
void Merge(const CandidateTally& from, CandidateTally& into);
void Merge(const BuildTally& from, BuildTally& into);

}  // namespace racehive
