#include "cli/command.h"

#include <algorithm>
#include <iostream>
#include <memory>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace racehive {
namespace {

// Plain headings, and only the name and the value to the left of each option's help.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(32);
    right_column_width(68);
    long_option_alignment_ratio(6.F / 32);
    label("POSITIONALS", "Arguments");
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    const std::string usage = Formatter::make_usage(app, std::move(name));
    return absl::StrCat("Usage: ", absl::StripPrefix(absl::StripAsciiWhitespace(usage), "Usage: "),
                        "\n");
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return absl::StrReplaceAll(Formatter::make_help(app, std::move(name), mode),
                               {{"\nOPTIONS:", "\nOptions:"}, {"\nSUBCOMMANDS:", "\nCommands:"}});
  }

  std::string make_expanded(const CLI::App* group, CLI::AppFormatMode) const override {
    const auto is_shown = [group](const CLI::Option* option) {
      return option != group->get_help_ptr() && !option->get_group().empty();
    };
    return make_group(group->get_group(), false, group->get_options(is_shown));
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_name();
    if (option->get_type_size() == 0 || option->get_positional()) return "";
    // A validator appends its description to the type's name, after a colon.
    return " " + (type == "HOST:PORT" ? type : type.substr(0, type.find(':')));
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    const std::string type = option->get_type_name();
    if (const size_t choices = type.find(":{"); choices != std::string::npos) {
      absl::StrAppend(&text, " ", type.substr(choices + 1));
    }
    if (!option->get_default_str().empty()) {
      absl::StrAppend(&text, " [", option->get_default_str(), "]");
    }
    if (!option->get_envname().empty()) absl::StrAppend(&text, " [$", option->get_envname(), "]");
    return option->get_required() && !option->get_positional() ? text + " (required)" : text;
  }
};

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
  app.formatter(std::make_shared<HelpFormatter>());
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
