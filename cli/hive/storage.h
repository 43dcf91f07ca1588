// Where a hive keeps its data, for the commands that open the database themselves.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"
#include "hive/store/private_postgres.h"

namespace racehive {

struct StorageOptions {
  std::string data;
  std::string database;
};

// `options` must outlive the parsing of `app`.
void DeclareStorageOptions(CLI::App& app, StorageOptions& options);

absl::StatusOr<std::filesystem::path> DataFolder(const StorageOptions& options);

struct Storage {
  // Null if the database is not ours to run.
  std::unique_ptr<PrivatePostgres> postgres;
  std::string url;
};

// Starts the private PostgreSQL, unless a database is named.
absl::StatusOr<Storage> OpenStorage(const StorageOptions& options);

}  // namespace racehive
