#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/descriptor.h"

namespace racehive {

// A PostgreSQL of the hive's own, in `folder`/postgres. It listens only on a socket in that
// owner-only folder, is started again whenever it dies, and stops when this process ends, even by
// SIGKILL.
class PrivatePostgres {
 public:
  // `programs` is the folder that holds initdb and postgres. Creates the cluster if there is none,
  // and returns once it takes connections. Fails if another hive has the folder.
  static absl::StatusOr<std::unique_ptr<PrivatePostgres>> Start(
      const std::filesystem::path& programs, const std::filesystem::path& folder);
  ~PrivatePostgres();

  // Valid for this user, while this object lives.
  std::string url() const;

 private:
  PrivatePostgres(std::filesystem::path programs, std::filesystem::path folder);

  absl::Status CreateCluster() const;
  absl::Status AwaitReady();
  void Supervise();
  absl::Status RunServer();

  const std::filesystem::path programs_;
  const std::filesystem::path folder_;
  const std::filesystem::path cluster_ = folder_ / "postgres";
  const std::filesystem::path log_ = folder_ / "postgres.log";
  Descriptor folder_lock_;
  // A socket's path is limited to 107 bytes, so clients reach it through this.
  Descriptor cluster_descriptor_;
  absl::Mutex mutex_;
  pid_t server_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status last_failure_ ABSL_GUARDED_BY(mutex_);
  std::thread supervisor_;
};

// The folder that holds the socket of the private PostgreSQL in `folder`, running or not.
absl::StatusOr<Descriptor> OpenPrivateCluster(const std::filesystem::path& folder);

// Whether the server at `url` takes connections.
bool PostgresIsReady(const std::string& url);

// The address of the private PostgreSQL whose socket is in the folder that `descriptor` has open.
std::string PrivatePostgresUrl(int descriptor);

}  // namespace racehive
