#include <memory>
#include <optional>

#include "absl/strings/str_format.h"
#include "base/candidates_path.h"
#include "cli/hive/commands.h"
#include "cli/hive/publication.h"
#include "cli/remote.h"
#include "hive/core/report_ids.h"

namespace racehive {
namespace {

struct PublishOptions {
  ProjectOptions target;
  PublicationInputs inputs = {.candidates = kCandidatesFile};
  std::optional<std::string> program;
  std::optional<std::string> branch;
  std::optional<std::string> commit;
  std::string version;
};

absl::StatusOr<int> Publish(PublishOptions options, const std::vector<std::string>& more_files) {
  std::vector<std::string>& files = options.inputs.files;
  files.insert(files.end(), more_files.begin(), more_files.end());
  if (files.empty()) return absl::InvalidArgumentError("name the program to publish");
  RH_ASSIGN_OR_RETURN(HiveAccess access, ResolveHiveAccess(options.target.hive));
  RH_ASSIGN_OR_RETURN(GatheredPublication gathered, GatherPublication(options.inputs));
  Publication& publication = gathered.publication;
  publication.set_project(options.target.project);
  Release& release = *publication.mutable_release();
  if (options.program) release.set_program(*options.program);
  if (options.branch) release.set_branch(*options.branch);
  if (options.commit) release.set_commit(*options.commit);
  release.set_version(options.version);
  RH_RETURN_IF_ERROR(HiveClient(std::move(access)).Publish(publication));

  if (!gathered.changed_sources.empty()) {
    absl::FPrintF(stderr,
                  "racehive: left out %d source file(s) that changed or moved after the analysis, "
                  "such as %s\n",
                  gathered.changed_sources.size(), gathered.changed_sources.front());
  }
  absl::PrintF("Published build %s of %s. Candidates: %d, modules: %d, source files: %d.\n",
               FormatId(publication.candidates().build_id()), release.program(),
               publication.candidates().candidates_size(), publication.symbols_size(),
               publication.sources_size());
  return kExitClean;
}

}  // namespace

Action DeclarePublish(CLI::App& app) {
  const auto options = std::make_shared<PublishOptions>();
  app.description("Send a build's candidates, symbols and sources to a hive. Strip it afterwards.");
  PublicationInputs& inputs = options->inputs;
  app.add_option("FILES", inputs.files, "The program, and any that it starts or loads with dlopen");
  DeclareProjectOptions(app, options->target);
  app.add_option("--candidates", inputs.candidates, "What the program was built from")
      ->type_name("FILE")
      ->envname(kCandidatesVariable)
      ->capture_default_str();
  app.add_option("--program", options->program, "By default, the name of the first file");
  app.add_option("--branch", options->branch, "By default, from Git or the CI service");
  app.add_option("--commit", options->commit, "By default, from Git");
  app.add_option("--version", options->version, "A label for people");
  app.add_option("--source-root", inputs.source_root, "Where the sources are, if they have moved")
      ->type_name("DIR");
  app.add_flag("--no-sources", inputs.without_sources, "Send only the lines that may race");
  return [options](const std::vector<std::string>& files) { return Publish(*options, files); };
}

}  // namespace racehive
