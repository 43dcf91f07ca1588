#include "cli/hive/subcommands.h"

#include <memory>

#include "base/status_macros.h"
#include "cli/remote.h"

namespace racehive {

CLI::App& Subcommands::Add(const char* name, const char* help, Local run) {
  return *choices_.emplace_back(app_.add_subcommand(name, help), std::move(run)).first;
}

CLI::App& Subcommands::Add(const char* name, const char* help, Remote run) {
  const auto options = std::make_shared<ProjectOptions>();
  CLI::App& app = Add(name, help, [options, run = std::move(run)]() -> absl::Status {
    RH_ASSIGN_OR_RETURN(HiveAccess access, ResolveHiveAccess(options->hive));
    HiveClient client(std::move(access));
    return run(client, options->project);
  });
  DeclareProjectOptions(app, *options);
  return app;
}

Action Subcommands::action() const {
  return [choices = choices_](const std::vector<std::string>&) -> absl::StatusOr<int> {
    for (const auto& [app, run] : choices) {
      if (app->parsed()) RH_RETURN_IF_ERROR(run());
    }
    return kExitClean;
  };
}

}  // namespace racehive
