#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "agent/hive_access.h"
#include "agent/spool.h"
#include "agent/state.h"
#include "proto/evidence.pb.h"

namespace racehive {

class HiveClient;

// Does an agent's writing and all its talking to the hive, on a thread of its own that takes no
// signals, so that nothing else waits for the disk or the network. Thread-safe.
class Courier {
 public:
  // The reports in a contact's first upload. Few, so that a hive that is swamped refuses little.
  static constexpr int kFirstUpload = 16;

  // It starts by sending what the spool in `folder` holds. `state` must outlive it.
  Courier(HiveAccess access, Steering steering, const std::filesystem::path& folder,
          StateFile& state, bool resting = false);
  ~Courier();

  // Spools and uploads `reports`, and then fetches tasks for `builds`. Retries until both are done.
  void Post(std::vector<Evidence> reports, const std::set<uint64_t>& builds);

  // A courier that rests only spools, unless a report has observations or tells of a failure.
  void Rest(bool resting);

  // The state with the new leases, if tasks have come since the last call.
  std::optional<AgentState> TakeNews();

  absl::Status last_attempt();

  // Makes a last attempt, and returns why it failed. All that was posted is in the spool or with
  // the hive by then.
  absl::Status Finish(absl::Duration patience);

 private:
  void Run();
  void Keep(std::vector<Evidence> reports);
  absl::Status Contact(std::set<uint64_t>& builds, bool upload_first);
  absl::Status Upload(HiveClient& client, const std::vector<Spool::Item>& items);
  absl::Status Fetch(HiveClient& client, const std::set<uint64_t>& builds);
  bool HasPost() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const HiveAccess access_;
  const Steering steering_;
  StateFile& state_;
  // Only the thread uses these two.
  Spool spool_;
  std::string installation_;

  absl::Mutex mutex_;
  std::vector<Evidence> reports_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> builds_ ABSL_GUARDED_BY(mutex_);
  std::optional<AgentState> news_ ABSL_GUARDED_BY(mutex_);
  HiveClient* client_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::Status last_attempt_ ABSL_GUARDED_BY(mutex_);
  bool resting_ ABSL_GUARDED_BY(mutex_);
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  bool out_of_time_ ABSL_GUARDED_BY(mutex_) = false;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace racehive
