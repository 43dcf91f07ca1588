#include "hive/dashboard/reporters.h"

#include <algorithm>

#include "base/status_macros.h"

namespace racehive::dashboard {
namespace {

// Bounds memory, yet lets many small builds stay.
constexpr size_t kMaxKeptBuilds = 64;
constexpr int kMaxKeptSites = 1'000'000;

}  // namespace

absl::StatusOr<std::shared_ptr<const LoadedBuild>> Reporters::Get(int64_t build, size_t modules) {
  const auto is_wanted = [build](const auto& entry) { return entry.first == build; };
  {
    const absl::MutexLock lock(mutex_);
    const auto found = std::ranges::find_if(kept_, is_wanted);
    if (found != kept_.end() && found->second->modules >= modules) {
      kept_.splice(kept_.begin(), kept_, found);
      return found->second;
    }
  }
  RH_ASSIGN_OR_RETURN(auto index, builds_.Index(build));
  RH_ASSIGN_OR_RETURN(const auto symbols, builds_.Symbols(build));
  auto loaded = std::make_shared<const LoadedBuild>(std::move(index), *symbols);

  const absl::MutexLock lock(mutex_);
  kept_.remove_if(is_wanted);
  int sites = loaded->index->list().sites_size();
  size_t count = 1;
  kept_.remove_if([&](const auto& entry) {
    sites += entry.second->index->list().sites_size();
    return ++count > kMaxKeptBuilds || sites > kMaxKeptSites;
  });
  kept_.emplace_front(build, loaded);
  return loaded;
}

}  // namespace racehive::dashboard
