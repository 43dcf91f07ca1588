#include "hive/store/candidate_lists.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/status_macros.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

constexpr uint32_t kCandidatesInPart = 256;
// Many, since one candidate may have thousands of sites.
constexpr uint64_t kSiteParts = 16384;

// The part 0 holds whatever is neither a site nor a candidate.
int64_t PartOfSite(uint64_t id) { return -1 - static_cast<int64_t>(id % kSiteParts); }
int64_t PartOfRank(uint32_t rank) { return 1 + (rank - 1) / kCandidatesInPart; }

CandidateList Join(const pqxx::result& parts) {
  CandidateList list;
  CandidateList part;
  for (const pqxx::row_ref row : parts) {
    Parse(row[0], part);
    list.MergeFrom(part);
  }
  return list;
}

}  // namespace

void SaveCandidateList(Transaction& tx, int64_t build, const CandidateList& list) {
  std::map<int64_t, std::string> parts;
  CandidateList piece;
  piece.set_build_id(list.build_id());
  piece.set_root(list.root());
  *piece.mutable_files() = list.files();
  *piece.mutable_summary() = list.summary();
  const auto add_to = [&](int64_t part) {
    // Messages in a row parse as one.
    parts[part] += piece.SerializeAsString();
    piece.Clear();
  };
  add_to(0);
  for (int i = 0; i < list.candidates_size(); ++i) {
    *piece.add_candidates() = list.candidates(i);
    add_to(PartOfRank(i + 1));
  }
  for (const Site& site : list.sites()) {
    *piece.add_sites() = site;
    add_to(PartOfSite(site.id()));
  }
  auto rows = pqxx::stream_to::table(tx, {"candidate_lists"}, {"build", "part", "body"});
  for (const auto& [part, body] : parts) rows.write_values(build, part, Bytes(body));
  rows.complete();
}

absl::StatusOr<CandidateList> LoadCandidateList(Database& database, int64_t build) {
  CandidateList list;
  RH_RETURN_IF_ERROR(database.Read([&](Transaction& tx) {
    list = Join(Run(tx, kBuildsSql, "all_parts", build));
    return absl::OkStatus();
  }));
  if (list.build_id() == 0) return absl::NotFoundError("the build has been deleted");
  std::sort(list.mutable_sites()->pointer_begin(), list.mutable_sites()->pointer_end(),
            [](const Site* a, const Site* b) { return a->id() < b->id(); });
  return list;
}

absl::StatusOr<OneCandidate> LoadCandidate(Database& database, int64_t build, uint64_t id) {
  OneCandidate one;
  RH_RETURN_IF_ERROR(database.Read([&](Transaction& tx) {
    const pqxx::result ranks = Run(tx, kBuildsSql, "rank", build, Signed(id));
    if (ranks.empty()) return absl::NotFoundError("this build has no such candidate");
    one.rank = ranks[0][0].as<uint32_t>();
    const CandidateList neighbours =
        Join(Run(tx, kBuildsSql, "some_parts", build, std::vector{PartOfRank(one.rank)}));
    const auto found = std::ranges::find(neighbours.candidates(), id, &Candidate::id);
    if (found == neighbours.candidates().end()) {
      return absl::DataLossError("a stored candidate list is damaged");
    }
    *one.list.add_candidates() = *found;

    const absl::flat_hash_set<uint64_t> sites(found->sites().begin(), found->sites().end());
    std::vector<int64_t> parts;
    std::ranges::transform(sites, std::back_inserter(parts), PartOfSite);
    CandidateList nearby = Join(Run(tx, kBuildsSql, "some_parts", build, parts));
    for (Site& site : *nearby.mutable_sites()) {
      if (sites.contains(site.id())) *one.list.add_sites() = std::move(site);
    }
    return absl::OkStatus();
  }));
  return one;
}

}  // namespace racehive
