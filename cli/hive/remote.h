// What the commands that call a hive share.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/client.h"
#include "base/status_macros.h"
#include "cli/command.h"
#include "cli/hive_options.h"

namespace racehive {

struct ProjectOptions {
  HiveOptions hive;
  std::string project;
};

// `options` must outlive the parsing of `app`.
void DeclareProjectOptions(CLI::App& app, ProjectOptions& options);

// `what` is for the error: "a build's id".
absl::StatusOr<uint64_t> ParseTypedId(std::string_view text, std::string_view what);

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

using TableRow = std::vector<std::string>;

// In aligned columns, on standard output.
void PrintTable(const std::vector<TableRow>& rows);

// From seconds since the Unix epoch.
std::string FormatMoment(int64_t seconds);

// Of a token or a tester.
const char* FormatStanding(bool revoked, bool withdrawn);

}  // namespace racehive
