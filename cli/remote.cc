#include "cli/remote.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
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

ProjectRequest About(std::string_view project) {
  ProjectRequest request;
  request.set_project(project);
  return request;
}

absl::StatusOr<bool> HasTasksFor(HiveClient& tester, uint64_t build) {
  FetchTasksRequest request;
  // The hive counts an installation only once it has sent evidence.
  request.set_installation(std::string(INSTALLATION_BYTES, '\0'));
  request.add_builds(build);
  RH_ASSIGN_OR_RETURN(const auto tasks, tester.Call(&Hive::Stub::FetchTasks, request));
  return !tasks.assignments().empty();
}

}  // namespace racehive
