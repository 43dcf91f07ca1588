// What every command shares: parsing, and the exit statuses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/statusor.h"

namespace racehive {

inline constexpr int kExitClean = 0;
inline constexpr int kExitProgramFailed = 1;
inline constexpr int kExitCannotRun = 2;
inline constexpr int kExitRaces = 66;

// Does a command's work, given the words after `--`. Returns the exit status.
using Action = std::function<absl::StatusOr<int>(const std::vector<std::string>& after_dashes)>;

// Declares a command's options on `app`, and returns the action that uses them.
using Declaration = Action (*)(CLI::App& app);

struct Command {
  const char* name;
  Declaration declare;
};

// The `main` of an executable that serves `commands`: argv[1] picks one. Any error becomes one line
// on standard error and the status 2.
int RunCommand(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace racehive
