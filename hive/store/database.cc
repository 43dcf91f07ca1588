#include "hive/store/database.h"

#include <iterator>
#include <map>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hive/store/migrations.h"
#include "hive/store/queries.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

// Version N is the Nth. A migration that has been released never changes.
const std::string_view* const kMigrations[] = {
    &kMigration001,
    &kMigration002,
};

constexpr int kMaxConnections = 16;
constexpr absl::Duration kMaxWaitForConnection = absl::Seconds(5);
constexpr int kAttempts = 3;

// Those that `url` does not set. Without them, a server that vanishes in a failover would hold its
// connections for a quarter of an hour or more.
std::map<std::string, std::string> Timeouts(std::string_view url) {
  std::map<std::string, std::string> timeouts = {{"connect_timeout", "10"},
                                                 {"keepalives_idle", "10"},
                                                 {"keepalives_interval", "5"},
                                                 {"tcp_user_timeout", "30000"}};
  std::erase_if(timeouts, [&](const auto& entry) { return absl::StrContains(url, entry.first); });
  return timeouts;
}

absl::Status Migrate(Transaction& tx) {
  Run(tx, kSchemaSql, "lock");
  Run(tx, kSchemaSql, "create");
  const auto found = Run(tx, kSchemaSql, "version").one_field().as<size_t>();
  if (found > std::size(kMigrations)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the database has schema version ", found, ", and this racehive knows only ",
                     std::size(kMigrations), ": upgrade racehive"));
  }
  for (size_t version = found + 1; version <= std::size(kMigrations); ++version) {
    tx.exec(*kMigrations[version - 1]);
    Run(tx, kSchemaSql, "record", version);
  }
  return absl::OkStatus();
}

absl::Status Failure(absl::StatusCode code, const std::exception& error) {
  const std::string_view message = error.what();
  return {code, absl::StrCat("database: ", message.substr(0, message.find('\n')))};
}

// By the classes of SQLSTATE in PostgreSQL's appendix A.
absl::StatusCode CodeOf(const pqxx::sql_error& error) {
  const std::string_view kind = std::string_view(error.sqlstate()).substr(0, 2);
  if (kind == "22" || kind == "54") return absl::StatusCode::kInvalidArgument;
  if (kind == "40") return absl::StatusCode::kAborted;
  // A lost connection, a read-only standby, a full disk, a shutdown, an I/O error.
  for (const std::string_view passing : {"", "08", "25", "53", "57", "58"}) {
    if (kind == passing) return absl::StatusCode::kUnavailable;
  }
  return absl::StatusCode::kInternal;
}

}  // namespace

Database::Database(std::string url) : url_(std::move(url)) {}
Database::~Database() = default;

absl::StatusOr<std::unique_ptr<Database>> Database::Open(std::string url) {
  std::unique_ptr<Database> database(new Database(std::move(url)));
  RH_RETURN_IF_ERROR(database->Transact(Migrate));
  return database;
}

absl::StatusOr<Database::Connection> Database::Borrow() {
  const absl::MutexLock lock(mutex_);
  const auto has_room = [this] {
    mutex_.AssertReaderHeld();
    return borrowed_ < kMaxConnections;
  };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&has_room), kMaxWaitForConnection)) {
    return absl::UnavailableError("database: every connection is busy");
  }
  ++borrowed_;
  if (idle_.empty()) return nullptr;
  Connection connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

void Database::Return(Connection connection) {
  const absl::MutexLock lock(mutex_);
  --borrowed_;
  if (connection != nullptr && connection->is_open()) idle_.push_back(std::move(connection));
}

absl::Status Database::Transact(Work work) {
  RH_ASSIGN_OR_RETURN(Connection connection, Borrow());
  const absl::Cleanup give_back = [&] { Return(std::move(connection)); };
  for (int attempt = 1;; ++attempt) {
    absl::Status status;
    bool committing = false;
    try {
      if (connection == nullptr || !connection->is_open()) {
        connection = std::make_unique<pqxx::connection>(url_, Timeouts(url_));
        pqxx::nontransaction setup(*connection);
        Run(setup, kSchemaSql, "session");
      }
      pqxx::work tx(*connection);
      RH_RETURN_IF_ERROR(work(tx));
      committing = true;
      tx.commit();
      return absl::OkStatus();
    } catch (const pqxx::sql_error& error) {
      status = Failure(CodeOf(error), error);
    } catch (const pqxx::broken_connection& error) {
      status = Failure(absl::StatusCode::kUnavailable, error);
    } catch (const std::exception& error) {
      status = Failure(absl::StatusCode::kInternal, error);
    }
    if (connection == nullptr) return status;
    if (connection->is_open() && !absl::IsAborted(status)) return status;
    if (committing || attempt == kAttempts) return absl::UnavailableError(status.message());
  }
}

absl::Status Database::Ping() {
  return Transact([](Transaction& tx) {
    Run(tx, kSchemaSql, "version");
    return absl::OkStatus();
  });
}

absl::Status Database::Read(Work work) {
  return Transact([&](Transaction& tx) {
    Run(tx, kSchemaSql, "snapshot");
    return work(tx);
  });
}

}  // namespace racehive
