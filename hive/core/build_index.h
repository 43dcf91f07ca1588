#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "proto/candidates.pb.h"

namespace racehive {

// A candidate list with look-up by id. Immutable, so thread-safe.
class BuildIndex {
 public:
  explicit BuildIndex(CandidateList list);
  BuildIndex(const BuildIndex&) = delete;
  BuildIndex& operator=(const BuildIndex&) = delete;

  const CandidateList& list() const { return list_; }

  // Null for an id that the build does not have.
  const Candidate* FindCandidate(uint64_t id) const;
  const Site* FindSite(uint64_t id) const;

  // The candidate's place in the list, from 1. It must be in the build.
  uint32_t Rank(uint64_t candidate) const { return positions_.at(candidate) + 1; }

 private:
  CandidateList list_;
  absl::flat_hash_map<uint64_t, int> positions_;
  absl::flat_hash_map<uint64_t, const Site*> sites_;
};

}  // namespace racehive
