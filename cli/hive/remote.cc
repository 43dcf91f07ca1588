#include "cli/hive/remote.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "hive/core/report_ids.h"

namespace racehive {

void DeclareProjectOptions(CLI::App& app, ProjectOptions& options) {
  app.add_option("--project", options.project, "By default, the token's own")->type_name("NAME");
  DeclareHiveOptions(app, options.hive);
}

absl::StatusOr<uint64_t> ParseTypedId(std::string_view text, std::string_view what) {
  const std::optional<uint64_t> id = ParseId(absl::StripAsciiWhitespace(text));
  if (id && *id != 0) return *id;
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not ", what, ", which has 16 hexadecimal digits"));
}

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

void PrintTable(const std::vector<TableRow>& rows) {
  std::vector<int> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], row[i]);
    // Names come from other people, and must not drive the terminal.
    std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

std::string FormatMoment(int64_t seconds) {
  return absl::FormatTime("%F %R", absl::FromUnixSeconds(seconds), absl::LocalTimeZone());
}

const char* FormatStanding(bool revoked, bool withdrawn) {
  if (withdrawn) return "withdrawn";
  return revoked ? "revoked" : "active";
}

}  // namespace racehive
