#include <algorithm>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/candidates_path.h"
#include "base/status_macros.h"
#include "cli/analyze/analyze.h"
#include "cli/command.h"
#include "cli/output/output.h"
#include "hive/core/report.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

struct Options {
  AnalyzeRequest request;
  std::string candidates = kCandidatesFile;
  OutputOptions output{.kind = ReportKind::kAnalysis};
};

// Describing the sites of a large program takes longer than finding them.
void DropUnlistedSites(int listed, CandidateList& list) {
  absl::flat_hash_set<uint64_t> kept;
  for (Candidate& candidate : *list.mutable_candidates()) {
    if (listed-- <= 0 && !candidate.spin_flag()) candidate.clear_sites();
    kept.insert(candidate.sites().begin(), candidate.sites().end());
  }
  auto& sites = *list.mutable_sites();
  const auto end =
      std::stable_partition(sites.pointer_begin(), sites.pointer_end(),
                            [&](const Site* site) { return kept.contains(site->id()); });
  sites.DeleteSubrange(static_cast<int>(end - sites.pointer_begin()),
                       static_cast<int>(sites.pointer_end() - end));
}

absl::StatusOr<int> Run(const Options& options) {
  if (options.candidates == kAllCandidates || options.candidates == kNoCandidates) {
    return absl::InvalidArgumentError(
        absl::StrCat("`", options.candidates, "` names no candidates file; give one with -o"));
  }
  RH_RETURN_IF_ERROR(CheckOutputOptions(options.output));
  RH_ASSIGN_OR_RETURN(analysis::Result result, Analyze(options.request));
  if (!options.request.explain.empty()) return kExitClean;
  RH_RETURN_IF_ERROR(WriteCandidates(options.candidates, result.list, result.table));
  const OutputOptions& output = options.output;
  if (const std::optional<int> listed = OnlyListsTheBest(output)) {
    if (options.request.quiet) return kExitClean;
    DropUnlistedSites(*listed, result.list);
  }
  const BuildIndex build(std::move(result.list));
  return DeliverReport(Reporter(build, {}).MakeReport(BuildTally(), VerdictRules()), output);
}

Action DeclareAnalyze(CLI::App& app) {
  app.description("Lists the places where a program may race, and writes them for racehive-cc.");
  app.usage(
      "Usage: racehive analyze [OPTIONS] -p BUILD_DIR\n"
      "       racehive analyze [OPTIONS] SOURCES [-- FLAGS]");
  app.footer("Example: racehive analyze -p build --explain src/cache.cc:41");
  auto options = std::make_shared<Options>();
  AnalyzeRequest& request = options->request;
  CLI::Option* sources =
      app.add_option("SOURCES", request.sources, "C and C++ files")->type_name("");
  app.add_option("-p", request.database, "A compile_commands.json, or the folder that holds one")
      ->type_name("BUILD_DIR")
      ->excludes(sources);
  app.add_option("-o,--candidates", options->candidates, "The file to write")
      ->type_name("FILE")
      ->envname(kCandidatesVariable)
      ->capture_default_str();
  app.add_option("--explain", request.explain,
                 "Say why a line is or is not a candidate, and write nothing")
      ->type_name("FILE:LINE")
      ->allow_extra_args(false);
  app.add_option(
         "--models", request.models,
         absl::StrCat("Your own library models (default: ", kModelsFile, ", if it is here)"))
      ->type_name("FILE")
      ->envname("RACEHIVE_MODELS");
  app.add_option("--called-by-name", request.called_by_name,
                 "A function that prebuilt code calls by name; may be repeated")
      ->type_name("SYMBOL")
      ->allow_extra_args(false);
  app.add_option("--root", request.root, "The folder that reported paths are relative to")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
  app.add_option("-j,--jobs", request.jobs, "Sources to parse at once (default: one a processor)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_flag("--keep-going", request.keep_going,
               "Treat a source that does not parse as unknown code");
  app.add_flag("--no-cache", request.no_cache, "Neither use nor keep summaries of sources");
  app.add_flag("-q,--quiet", request.quiet,
               "Print no progress and no summary, and a report only if an option needs one");
  DeclareOutputOptions(app, ReportKind::kAnalysis, options->output);
  return [options](const std::vector<std::string>& flags) {
    options->request.flags = flags;
    return Run(*options);
  };
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  return racehive::RunCommand({{"analyze", racehive::DeclareAnalyze}}, argc, argv);
}
