#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <memory>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "cli/hive/commands.h"
#include "cli/hive/storage.h"
#include "cli/hive_options.h"
#include "hive/server/json_log.h"
#include "hive/server/server.h"
#include "hive/store/tokens.h"

namespace racehive {
namespace {

struct ServeOptions {
  StorageOptions storage;
  std::string grpc = kDefaultHiveAddress;
  std::string http = "127.0.0.1:7421";
  std::string certificate_file;
  std::string key_file;
  std::string admin_token_file;
  int64_t retention_days = ServerOptions().retention / absl::Hours(24);
  ServerOptions server;
};

absl::StatusOr<ServerOptions> Resolve(const ServeOptions& options) {
  ServerOptions server = options.server;
  RH_ASSIGN_OR_RETURN(server.grpc, Address::Parse(options.grpc));
  RH_ASSIGN_OR_RETURN(server.http, Address::Parse(options.http));
  if (!options.certificate_file.empty()) {
    TlsIdentity& tls = server.tls.emplace();
    RH_ASSIGN_OR_RETURN(tls.certificates, ReadFile(options.certificate_file));
    RH_ASSIGN_OR_RETURN(tls.key, ReadFile(options.key_file));
  }
  server.retention = options.retention_days * absl::Hours(24);
  RH_RETURN_IF_ERROR(CheckServerOptions(server));
  return server;
}

void AllowManyConnections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::StatusOr<int> Serve(const ServeOptions& options) {
  RH_ASSIGN_OR_RETURN(const ServerOptions server_options, Resolve(options));
  std::filesystem::path admin_token = options.admin_token_file;
  if (admin_token.empty()) {
    RH_ASSIGN_OR_RETURN(admin_token, DataFolder(options.storage));
    admin_token /= "admin.token";
  }
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  AllowManyConnections();
  // Each arena keeps what a burst left in it, and the default is eight for each core.
  mallopt(M_ARENA_MAX, 4);
  std::signal(SIGPIPE, SIG_IGN);
  // Before any thread starts.
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&stop, signal);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  RH_ASSIGN_OR_RETURN(const Storage storage, OpenStorage(options.storage));
  RH_ASSIGN_OR_RETURN(const auto database, Database::Open(storage.url));
  RH_RETURN_IF_ERROR(EnsureAdmin(*database, admin_token));
  RH_ASSIGN_OR_RETURN(const auto server, Server::Start(*database, server_options));
  // Until here, a failure is one plain line.
  StartJsonLog();
  LOG(INFO) << "ready"
            << (access(admin_token.c_str(), F_OK) == 0
                    ? "; the admin's token is in " + admin_token.string()
                    : "");
  std::cout << "grpc " << server->grpc_address().ToString() << "\nhttp " << server->http_url()
            << '\n'
            << std::flush;
  int signal = 0;
  sigwait(&stop, &signal);
  LOG(INFO) << "stopping";
  // A second signal ends it at once.
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  return kExitClean;
}

void DeclareLimits(CLI::App& limits, ServeOptions& options) {
  const auto declare = [&](const char* name, auto& value, const char* help) {
    return limits.add_option(name, value, help)->capture_default_str();
  };
  const CLI::Range positive(int64_t{1}, int64_t{1'000'000'000}, "");
  Rates& rates = options.server.rates;
  Quotas& quotas = options.server.quotas;
  declare("--token-rate", rates.token, "Calls and reports a second, for each token")
      ->check(positive);
  declare("--tester-rate", rates.installation, "The same for each installation")->check(positive);
  declare("--max-builds", quotas.builds, "For each project")->check(positive);
  declare("--max-published", quotas.published_bytes, "Candidates, symbols and sources")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  declare("--max-unpublished", quotas.unpublished_bytes, "Evidence that waits for its build")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  declare("--retention-days", options.retention_days, "How long raw evidence is kept")
      ->check(CLI::Range(0, 36500, ""));
}

}  // namespace

Action DeclareServe(CLI::App& app) {
  const auto options = std::make_shared<ServeOptions>();
  app.description("Start a hive, with its dashboard. It prints its addresses once it is ready.");
  DeclareStorageOptions(app, options->storage);
  app.add_option("--grpc", options->grpc, "For agents and commands")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--http", options->http, "For the dashboard, /healthz and /metrics")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* certificate =
      app.add_option("--tls-cert", options->certificate_file, "The certificate chain, for both")
          ->type_name("FILE");
  CLI::Option* key = app.add_option("--tls-key", options->key_file, "Its key")->type_name("FILE");
  certificate->needs(key);
  key->needs(certificate);
  app.add_flag("--behind-proxy", options->server.behind_proxy,
               "Allow plain text beyond loopback: a proxy ends TLS");
  app.add_option("--admin-token-file", options->admin_token_file, "In place of DIR/admin.token")
      ->type_name("FILE");
  DeclareLimits(*app.add_option_group("Limits"), *options);
  return [options](const std::vector<std::string>&) { return Serve(*options); };
}

}  // namespace racehive
