#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace pqxx {
class connection;
class transaction_base;
}  // namespace pqxx

namespace racehive {

// Include hive/store/sql.h to use one.
using Transaction = pqxx::transaction_base;

// A pool of connections to the hive's PostgreSQL. It connects again after the server was away.
// Thread-safe.
class Database {
 public:
  using Work = absl::FunctionRef<absl::Status(Transaction&)>;

  // Connects, and brings the schema up to date. Refuses a schema that is newer than this program.
  static absl::StatusOr<std::unique_ptr<Database>> Open(std::string url);
  ~Database();

  // Commits if `work` returns OK. What libpqxx throws becomes a status: Unavailable when trying
  // again may help, and then the commit may or may not have happened. `work` runs again if its
  // connection turns out to be dead or it deadlocks, and must not start another transaction.
  absl::Status Transact(Work work);

  // The same for work that only reads, and that sees one snapshot throughout.
  absl::Status Read(Work work);

  // Whether the database answers.
  absl::Status Ping();

 private:
  using Connection = std::unique_ptr<pqxx::connection>;

  explicit Database(std::string url);
  // Null if the caller is to make the connection.
  absl::StatusOr<Connection> Borrow();
  void Return(Connection connection);

  const std::string url_;
  absl::Mutex mutex_;
  std::vector<Connection> idle_ ABSL_GUARDED_BY(mutex_);
  int borrowed_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace racehive
