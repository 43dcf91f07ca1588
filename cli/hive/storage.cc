#include "cli/hive/storage.h"

#include "base/layout.h"
#include "base/status_macros.h"
#include "base/user_folders.h"

namespace racehive {

void DeclareStorageOptions(CLI::App& app, StorageOptions& options) {
  app.add_option("--data", options.data,
                 "For admin.token and the private PostgreSQL [~/.local/share/racehive]")
      ->type_name("DIR");
  app.add_option("--database", options.database, "Use this PostgreSQL, and not a private one")
      ->type_name("URL")
      ->envname("RACEHIVE_DATABASE");
}

absl::StatusOr<std::filesystem::path> DataFolder(const StorageOptions& options) {
  if (!options.data.empty()) return options.data;
  if (auto usual = UserFolder("XDG_DATA_HOME", ".local/share"); !usual.empty()) return usual;
  return absl::InvalidArgumentError("HOME is not set: name a folder with --data");
}

absl::StatusOr<Storage> OpenStorage(const StorageOptions& options) {
  Storage storage{.url = options.database};
  if (storage.url.empty()) {
    RH_ASSIGN_OR_RETURN(const std::filesystem::path folder, DataFolder(options));
    RH_ASSIGN_OR_RETURN(storage.postgres, PrivatePostgres::Start(layout::PostgresBin(), folder));
    storage.url = storage.postgres->url();
  }
  return storage;
}

}  // namespace racehive
