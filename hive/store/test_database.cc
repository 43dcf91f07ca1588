#include "hive/store/test_database.h"

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "hive/store/private_postgres.h"
#include "hive/store/sql.h"

namespace racehive {

std::string NewTestDatabaseUrl() {
  static const TemporaryFolder folder = TemporaryFolder::Create().value();
  static const auto postgres = PrivatePostgres::Start(POSTGRES_PROGRAMS, folder.path());
  ABSL_CHECK_OK(postgres);
  static int databases = 0;
  const std::string name = absl::StrCat("test", ++databases);
  pqxx::connection connection((*postgres)->url());
  pqxx::nontransaction(connection).exec("CREATE DATABASE " + name);
  return absl::StrCat((*postgres)->url(), " dbname=", name);
}

std::unique_ptr<Database> NewTestDatabase() {
  absl::StatusOr<std::unique_ptr<Database>> database = Database::Open(NewTestDatabaseUrl());
  ABSL_CHECK_OK(database);
  return *std::move(database);
}

}  // namespace racehive
