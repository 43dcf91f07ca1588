#include "cli/command.h"

#include <algorithm>
#include <iostream>
#include <string_view>

namespace racehive {
namespace {

int Refuse(std::string_view message) {
  std::cerr << "racehive: " << message << '\n';
  return kExitCannotRun;
}

}  // namespace

int RunCommand(const std::vector<Command>& commands, int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) return Refuse("unknown command '" + name + "'");

  CLI::App app("", "racehive " + name);
  const Action action = command->declare(app);
  char** const end = argv + argc;
  char** const dashes = std::find(argv + 2, end, std::string_view("--"));
  try {
    app.parse(static_cast<int>(dashes - argv) - 1, argv + 1);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Refuse(std::string(error.what()) + "; see racehive " + name + " --help");
  }
  const absl::StatusOr<int> status = action({dashes == end ? end : dashes + 1, end});
  return status.ok() ? *status : Refuse(status.status().message());
}

}  // namespace racehive
