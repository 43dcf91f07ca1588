#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "agent/client.h"
#include "cli/command.h"

namespace racehive {

// The subcommands of one command.
class Subcommands {
 public:
  using Local = std::function<absl::Status()>;
  using Remote = std::function<absl::Status(HiveClient&, const std::string& project)>;

  explicit Subcommands(CLI::App& app) : app_(app) { app.require_subcommand(1); }

  CLI::App& Add(const char* name, const char* help, Local run);
  // Also declares the project and the hive.
  CLI::App& Add(const char* name, const char* help, Remote run);

  // Runs the one that was chosen.
  Action action() const;

 private:
  CLI::App& app_;
  std::vector<std::pair<CLI::App*, Local>> choices_;
};

}  // namespace racehive
