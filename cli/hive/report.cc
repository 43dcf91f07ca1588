#include <memory>

#include "cli/hive/commands.h"
#include "cli/output/output.h"
#include "cli/remote.h"

namespace racehive {
namespace {

struct ReportOptions {
  ProjectOptions target;
  std::string build;
  OutputOptions output;
};

absl::StatusOr<int> PrintReport(const ReportOptions& options) {
  RH_RETURN_IF_ERROR(CheckOutputOptions(options.output));
  BuildRequest request;
  request.set_project(options.target.project);
  if (!options.build.empty()) {
    RH_ASSIGN_OR_RETURN(const uint64_t build, ParseTypedId(options.build, "a build's id"));
    request.set_build_id(build);
  }
  RH_ASSIGN_OR_RETURN(HiveAccess access, ResolveHiveAccess(options.target.hive));
  RH_ASSIGN_OR_RETURN(const std::string bytes, HiveClient(std::move(access)).GetReport(request));
  Report report;
  if (!report.ParseFromString(bytes)) return absl::DataLossError("the hive sent a damaged report");
  return DeliverReport(std::move(report), options.output);
}

}  // namespace

Action DeclareReport(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  app.description("Print a hive's verdicts. They count every report that it has acknowledged.");
  DeclareProjectOptions(app, options->target);
  app.add_option("--build", options->build, "By default, the one that was published last")
      ->type_name("ID");
  DeclareOutputOptions(app, ReportKind::kCrowd, options->output);
  return [options](const std::vector<std::string>&) { return PrintReport(*options); };
}

}  // namespace racehive
