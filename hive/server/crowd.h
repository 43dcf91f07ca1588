// What the hive does for testers: hands out tasks, and takes in evidence.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "hive/core/planner.h"
#include "hive/server/expiring_cache.h"
#include "hive/server/gate.h"
#include "hive/store/builds.h"
#include "hive/store/evidence.h"
#include "proto/hive.pb.h"

namespace racehive {

// Thread-safe.
class Crowd {
 public:
  Crowd(Database& database, BuildCache& builds, const Quotas& quotas);

  absl::Status FetchTasks(const Tester& tester, const FetchTasksRequest& request,
                          FetchTasksResponse& response);

  // Returns after the commit. A failure means that all the reports should be sent again.
  absl::Status Upload(const Tester& tester, const UploadRequest& request, UploadResponse& response);

  // Makes a publication or a deletion hold at once on this replica.
  void Refresh() { published_.Clear(); }

 private:
  struct Agenda {
    // Only the load that replaces this agenda reads or changes these two.
    std::shared_ptr<BuildTally> tally;
    int64_t revision = 0;
    std::shared_ptr<const BuildIndex> index;
    std::shared_ptr<const Planner> planner;
    std::shared_ptr<std::atomic<uint64_t>> turns;
  };

  // The builds.id, or zero if the build is not published.
  absl::StatusOr<int64_t> FindPublished(int64_t project, uint64_t build_id);
  absl::StatusOr<Agenda> LoadAgenda(int64_t build, const Agenda* previous);
  // InvalidArgument for a report that will never be accepted.
  absl::Status Inspect(const Tester& tester, std::string_view bytes, Evidence& evidence);

  Database& database_;
  BuildCache& builds_;
  const Quotas quotas_;
  GroupCommitter committer_;
  ExpiringCache<std::pair<int64_t, uint64_t>, int64_t> published_;
  ExpiringCache<int64_t, Agenda> agendas_;
};

}  // namespace racehive
