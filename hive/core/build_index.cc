#include "hive/core/build_index.h"

#include <utility>

namespace racehive {

BuildIndex::BuildIndex(CandidateList list) : list_(std::move(list)) {
  for (int i = 0; i < list_.candidates_size(); ++i) positions_[list_.candidates(i).id()] = i;
  for (const Site& site : list_.sites()) sites_[site.id()] = &site;
}

const Candidate* BuildIndex::FindCandidate(uint64_t id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? nullptr : &list_.candidates(found->second);
}

const Site* BuildIndex::FindSite(uint64_t id) const {
  const auto found = sites_.find(id);
  return found == sites_.end() ? nullptr : found->second;
}

}  // namespace racehive
