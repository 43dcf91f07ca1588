// A build's candidate list is stored in parts, so that one candidate can be read without the rest.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "hive/store/database.h"
#include "proto/candidates.pb.h"

namespace racehive {

void SaveCandidateList(Transaction& tx, int64_t build, const CandidateList& list);

// NotFound if the build has been deleted.
absl::StatusOr<CandidateList> LoadCandidateList(Database& database, int64_t build);

struct OneCandidate {
  // With that candidate and its sites, and nothing else.
  CandidateList list;
  uint32_t rank = 0;
};

// NotFound if the build has no such candidate.
absl::StatusOr<OneCandidate> LoadCandidate(Database& database, int64_t build, uint64_t id);

}  // namespace racehive
