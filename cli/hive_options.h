// The options of every command that talks to a hive.
#pragma once

#include <string>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"
#include "agent/hive_access.h"

namespace racehive {

inline constexpr char kDefaultHiveAddress[] = "127.0.0.1:7420";

struct HiveOptions {
  std::string hive = kDefaultHiveAddress;
  std::string token_file;
  std::string ca_file;
  bool behind_proxy = false;
};

// `options` must outlive the parsing of `app`.
void DeclareHiveOptions(CLI::App& app, HiveOptions& options);

// Reads the token and the certificates. It also keeps gRPC's log off the terminal.
absl::StatusOr<HiveAccess> ResolveHiveAccess(const HiveOptions& options);

}  // namespace racehive
