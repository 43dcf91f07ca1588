#include "hive/store/builds.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "hive/store/candidate_lists.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

// Of the stored form. Parsed messages take several times as much.
constexpr size_t kMaxCachedBytes = size_t{64} << 20;

absl::Status DeletedBuild() { return absl::NotFoundError("the build has been deleted"); }

absl::StatusOr<int64_t> ReadExecutions(Transaction& tx, int64_t build, BuildTally& tally) {
  const pqxx::result rows = Run(tx, kBuildsSql, "executions", build);
  if (rows.empty()) return DeletedBuild();
  Parse(rows[0][0], *tally.mutable_executions());
  return rows[0][1].as<int64_t>();
}

void ReadCandidates(const pqxx::result& rows, BuildTally& tally) {
  for (const pqxx::row_ref row : rows) {
    Parse(row[1], (*tally.mutable_candidates())[Unsigned(row[0])]);
  }
}

}  // namespace

absl::StatusOr<int64_t> FindBuild(Database& database, int64_t project, uint64_t build_id) {
  int64_t build = 0;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    const pqxx::result rows = Run(tx, kBuildsSql, "find", project, Signed(build_id));
    if (rows.empty()) {
      return absl::NotFoundError(build_id == 0
                                     ? "the project has no published build"
                                     : absl::StrFormat("build %016x is not published", build_id));
    }
    build = rows[0][0].as<int64_t>();
    return absl::OkStatus();
  }));
  return build;
}

absl::Status UpdateTally(Database& database, int64_t build, int64_t& revision, BuildTally& tally) {
  return database.Read([&](Transaction& tx) -> absl::Status {
    RH_ASSIGN_OR_RETURN(const int64_t latest, ReadExecutions(tx, build, tally));
    if (latest != revision) {
      ReadCandidates(Run(tx, kBuildsSql, "changed_tallies", build, revision), tally);
    }
    revision = latest;
    return absl::OkStatus();
  });
}

absl::StatusOr<BuildTally> LoadTally(Database& database, int64_t build) {
  BuildTally tally;
  int64_t revision = 0;
  RH_RETURN_IF_ERROR(UpdateTally(database, build, revision, tally));
  return tally;
}

absl::StatusOr<BuildTally> LoadTally(Database& database, int64_t build,
                                     const std::vector<uint64_t>& candidates) {
  BuildTally tally;
  RH_RETURN_IF_ERROR(database.Read([&](Transaction& tx) {
    const std::vector<int64_t> ids(candidates.begin(), candidates.end());
    ReadCandidates(Run(tx, kBuildsSql, "some_tallies", build, ids), tally);
    return ReadExecutions(tx, build, tally).status();
  }));
  return tally;
}

absl::StatusOr<std::string> LoadSource(Database& database, int64_t build, std::string_view path) {
  std::string contents;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    const pqxx::result rows = Run(tx, kBuildsSql, "source", build, path);
    if (rows.empty()) return absl::NotFoundError(absl::StrCat(path, " is not published"));
    contents = BytesOf(rows[0][0]);
    return absl::OkStatus();
  }));
  return contents;
}

BuildCache::Entry BuildCache::Find(int64_t build) {
  const absl::MutexLock lock(mutex_);
  const auto found = entries_.find(build);
  if (found == entries_.end()) return {};
  found->second.last_used = ++clock_;
  return found->second;
}

void BuildCache::Keep(int64_t build, Entry entry) {
  const absl::MutexLock lock(mutex_);
  entry.last_used = ++clock_;
  entries_[build] = std::move(entry);
  const auto bytes_of = [](const Entry& kept) { return kept.index_bytes + kept.symbol_bytes; };
  size_t bytes = 0;
  for (const auto& [id, kept] : entries_) bytes += bytes_of(kept);
  while (bytes > kMaxCachedBytes && entries_.size() > 1) {
    const auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& item) { return item.second.last_used; });
    bytes -= bytes_of(oldest->second);
    entries_.erase(oldest);
  }
}

absl::StatusOr<std::shared_ptr<const BuildIndex>> BuildCache::Index(int64_t build) {
  if (Entry entry = Find(build); entry.index != nullptr) return entry.index;
  const absl::MutexLock lock(loading_);
  Entry entry = Find(build);
  if (entry.index != nullptr) return entry.index;
  RH_ASSIGN_OR_RETURN(CandidateList list, LoadCandidateList(database_, build));
  entry.index_bytes = list.ByteSizeLong();
  entry.index = std::make_shared<const BuildIndex>(std::move(list));
  Keep(build, entry);
  return entry.index;
}

absl::StatusOr<std::shared_ptr<const std::vector<SymbolTable>>> BuildCache::Symbols(int64_t build) {
  const absl::MutexLock lock(loading_);
  Entry entry = Find(build);
  RH_RETURN_IF_ERROR(database_.Transact([&](Transaction& tx) {
    // Publishing again can add a module to a build, but never changes one.
    const auto count = Run(tx, kBuildsSql, "count_symbols", build).one_field().as<size_t>();
    if (entry.symbols != nullptr && entry.symbols->size() == count) return absl::OkStatus();
    std::vector<SymbolTable> tables;
    entry.symbol_bytes = 0;
    for (const pqxx::row_ref row : Run(tx, kBuildsSql, "symbols", build)) {
      Parse(row[0], tables.emplace_back());
      entry.symbol_bytes += tables.back().ByteSizeLong();
    }
    entry.symbols = std::make_shared<const std::vector<SymbolTable>>(std::move(tables));
    return absl::OkStatus();
  }));
  Keep(build, entry);
  return entry.symbols;
}

}  // namespace racehive
