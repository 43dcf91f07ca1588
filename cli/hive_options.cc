#include "cli/hive_options.h"

#include <cstdlib>

#include "absl/log/globals.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/token_file.h"

namespace racehive {
namespace {

constexpr char kTokenVariable[] = "RACEHIVE_TOKEN";

absl::StatusOr<std::string> ReadToken(const HiveOptions& options) {
  if (!options.token_file.empty()) return ReadTokenFile(options.token_file);
  const char* token = std::getenv(kTokenVariable);
  if (token != nullptr && *token != '\0') return ParseToken(token, kTokenVariable);
  return absl::InvalidArgumentError("no token: set RACEHIVE_TOKEN, or give --token-file");
}

}  // namespace

void DeclareHiveOptions(CLI::App& app, HiveOptions& options) {
  CLI::App& group = *app.add_option_group("The hive");
  group.add_option("--hive", options.hive, "Its address")
      ->type_name("HOST:PORT")
      ->envname("RACEHIVE_HIVE")
      ->capture_default_str();
  group.add_option("--token-file", options.token_file, "Read the token here, not RACEHIVE_TOKEN")
      ->type_name("FILE");
  CLI::Option* ca_file =
      group.add_option("--ca-file", options.ca_file, "Use TLS, and trust only these certificates")
          ->type_name("FILE")
          ->envname("RACEHIVE_CA_FILE");
  group.add_flag("--behind-proxy", options.behind_proxy, "Use plain text: a proxy adds TLS")
      ->envname("RACEHIVE_BEHIND_PROXY")
      ->excludes(ca_file);
}

absl::StatusOr<HiveAccess> ResolveHiveAccess(const HiveOptions& options) {
  // What matters in it comes back as a call's status.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  HiveAccess access;
  RH_ASSIGN_OR_RETURN(access.address, Address::Parse(options.hive));
  RH_ASSIGN_OR_RETURN(access.token, ReadToken(options));
  access.tls = !options.ca_file.empty() || !(access.address.IsLoopback() || options.behind_proxy);
  if (!options.ca_file.empty()) {
    RH_ASSIGN_OR_RETURN(access.trusted_certificates, ReadFile(options.ca_file));
    if (!access.trusted_certificates.contains("-----BEGIN CERTIFICATE-----")) {
      return absl::InvalidArgumentError(options.ca_file + " holds no certificate in PEM form");
    }
  }
  return access;
}

}  // namespace racehive
