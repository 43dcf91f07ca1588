#include <iostream>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/descriptor.h"
#include "base/layout.h"
#include "cli/hive/commands.h"
#include "cli/hive/storage.h"
#include "cli/hive/subcommands.h"
#include "cli/hive/table.h"
#include "cli/remote.h"
#include "hive/core/report_ids.h"
#include "hive/store/backup.h"

namespace racehive {
namespace {

absl::Status ListBuilds(HiveClient& client, const std::string& project) {
  RH_ASSIGN_OR_RETURN(const ProjectInfo info, client.Call(&Hive::Stub::GetProject, About(project)));
  std::vector<TableRow> rows = {
      {"BUILD", "PROGRAM", "BRANCH", "COMMIT", "VERSION", "PUBLISHED", "CANDIDATES", "REPORTS"}};
  for (const BuildInfo& build : info.builds()) {
    const Release& release = build.release();
    rows.push_back({FormatId(build.build_id()), release.program(), release.branch(),
                    release.commit().substr(0, 12), release.version(),
                    FormatMoment(build.published()), absl::StrCat(build.candidates()),
                    absl::StrCat(build.reports())});
  }
  PrintTable(rows);
  absl::PrintF("\n%d bytes are published, and %d bytes of evidence wait for their build.%s\n",
               info.published_bytes(), info.unpublished_bytes(),
               info.steering_halted() ? " Steering is halted." : "");
  return absl::OkStatus();
}

absl::Status ListTesters(HiveClient& client, const std::string& project) {
  RH_ASSIGN_OR_RETURN(const TesterList list, client.Call(&Hive::Stub::ListTesters, About(project)));
  std::vector<TableRow> rows = {{"TESTER", "TOKEN", "REPORTS", "LAST SEEN", "STATE"}};
  for (const TesterInfo& tester : list.testers()) {
    rows.push_back({FormatId(tester.id()), tester.token(), absl::StrCat(tester.reports()),
                    FormatMoment(tester.last_seen()),
                    FormatStanding(tester.revoked(), tester.withdrawn())});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

void DeclareRevoke(Subcommands& commands) {
  const auto tester = std::make_shared<std::string>();
  const auto withdraw = std::make_shared<bool>();
  CLI::App& app =
      commands.Add("revoke", "Refuse one tester from now on",
                   [=](HiveClient& client, const std::string& project) -> absl::Status {
                     RH_ASSIGN_OR_RETURN(const uint64_t id, ParseTypedId(*tester, "a tester's id"));
                     RevokeRequest request;
                     request.set_project(project);
                     request.set_id(id);
                     request.set_withdraw(*withdraw);
                     return client.Call(&Hive::Stub::RevokeTester, request).status();
                   });
  app.add_option("TESTER", *tester, "As `racehive admin testers` shows it")->required();
  app.add_flag("--withdraw", *withdraw, "Also work out the verdicts again without its evidence");
}

Subcommands::Remote SetHalted(bool halted) {
  return [halted](HiveClient& client, const std::string& project) {
    HaltSteeringRequest request;
    request.set_project(project);
    request.set_halted(halted);
    return client.Call(&Hive::Stub::HaltSteering, request).status();
  };
}

void DeclareDelete(Subcommands& commands) {
  struct Choice {
    std::string build;
    std::string sources;
    bool unpublished = false;
  };
  const auto choice = std::make_shared<Choice>();
  CLI::App& app = commands.Add(
      "delete", "Delete a build, its sources, or evidence that waits for its build",
      [choice](HiveClient& client, const std::string& project) -> absl::Status {
        DeleteRequest request;
        request.set_project(project);
        if (choice->unpublished) {
          request.mutable_unpublished_evidence();
        } else {
          RH_ASSIGN_OR_RETURN(const uint64_t id,
                              ParseTypedId(choice->build + choice->sources, "a build's id"));
          choice->build.empty() ? request.set_sources(id) : request.set_build(id);
        }
        return client.Call(&Hive::Stub::Delete, request).status();
      });
  CLI::App& what = *app.add_option_group("What to delete")->require_option(1);
  what.add_option("--build", choice->build, "With its sources, evidence and verdicts")
      ->type_name("ID");
  what.add_option("--sources", choice->sources, "Only this build's sources")->type_name("ID");
  what.add_flag("--unpublished", choice->unpublished, "All evidence that waits for its build");
}

struct ArchiveOptions {
  StorageOptions storage;
  std::string file;
};

absl::Status BackUpStorage(const ArchiveOptions& options) {
  if (options.storage.database.empty()) {
    RH_ASSIGN_OR_RETURN(const std::filesystem::path folder, DataFolder(options.storage));
    RH_ASSIGN_OR_RETURN(const Descriptor cluster, OpenPrivateCluster(folder));
    if (const std::string url = PrivatePostgresUrl(cluster.get()); PostgresIsReady(url)) {
      return BackUp(layout::PostgresBin(), url, options.file);
    }
  }
  RH_ASSIGN_OR_RETURN(const Storage storage, OpenStorage(options.storage));
  return BackUp(layout::PostgresBin(), storage.url, options.file);
}

absl::Status RestoreStorage(const ArchiveOptions& options) {
  RH_RETURN_IF_ERROR(Descriptor::Open(options.file, O_RDONLY).status());
  RH_ASSIGN_OR_RETURN(const Storage storage, OpenStorage(options.storage));
  return Restore(layout::PostgresBin(), storage.url, options.file);
}

void DeclareArchive(Subcommands& commands, const char* name, const char* help,
                    absl::Status (*run)(const ArchiveOptions&)) {
  const auto options = std::make_shared<ArchiveOptions>();
  CLI::App& app = commands.Add(name, help, [=] { return run(*options); });
  app.add_option("FILE", options->file, "The backup")->required();
  DeclareStorageOptions(app, options->storage);
}

}  // namespace

Action DeclareAdmin(CLI::App& app) {
  app.description("Look after a hive's data.");
  Subcommands commands(app);
  commands.Add("builds", "List a project's builds, and the room that they take", ListBuilds);
  commands.Add("testers", "List the testers that were seen last", ListTesters);
  DeclareRevoke(commands);
  commands.Add("halt", "Stop all of a project's steering", SetHalted(true));
  commands.Add("resume", "Allow steering again", SetHalted(false));
  DeclareDelete(commands);
  DeclareArchive(commands, "backup", "Write the database to a file; the hive may be running",
                 BackUpStorage);
  DeclareArchive(commands, "restore", "Fill a new data folder or an empty database from a backup",
                 RestoreStorage);
  return commands.action();
}

}  // namespace racehive
