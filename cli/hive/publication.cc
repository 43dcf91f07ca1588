#include "cli/hive/publication.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "agent/program_file.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/linked_libraries.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "cli/symbols/read_symbols.h"
#include "hive/core/report_ids.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// Empty if the command is missing or fails.
std::string OutputOf(const std::vector<std::string>& command) {
  const auto result = RunProcess(command, {.capture_output = true, .capture_errors = true});
  if (!result.ok() || result->exit_status != 0) return "";
  return std::string(absl::StripAsciiWhitespace(result->output));
}

absl::Status CheckProbes(const std::string& file, const std::string& candidates, uint64_t build) {
  RH_ASSIGN_OR_RETURN(const uint64_t found, ReadBuildId(file));
  if (found == build) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(file, " was not built from the candidates in ",
                                                    candidates, " (build ", FormatId(build),
                                                    "): run `racehive build` again"));
}

std::set<fs::path> WithLibraries(const std::vector<std::string>& files, uint64_t build) {
  std::set<fs::path> modules;
  for (const std::string& file : files) {
    const fs::path path = fs::absolute(file);
    modules.insert(path);
    for (const fs::path& library : LinkedLibraries(path)) {
      if (ReadBuildId(library).value_or(0) == build) modules.insert(library);
    }
  }
  return modules;
}

std::string CurrentBranch(const fs::path& root) {
  // These services check out a commit, and not its branch.
  for (const char* variable : {"GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"}) {
    const char* branch = std::getenv(variable);
    if (branch != nullptr && *branch != '\0') return branch;
  }
  return OutputOf({"git", "-C", root, "branch", "--show-current"});
}

}  // namespace

absl::StatusOr<GatheredPublication> GatherPublication(const PublicationInputs& inputs) {
  GatheredPublication gathered;
  Publication& publication = gathered.publication;
  CandidateList& list = *publication.mutable_candidates();
  RH_ASSIGN_OR_RETURN(list, ReadCandidates(inputs.candidates));
  for (const std::string& file : inputs.files) {
    RH_RETURN_IF_ERROR(CheckProbes(file, inputs.candidates, list.build_id()));
  }
  for (const fs::path& module : WithLibraries(inputs.files, list.build_id())) {
    RH_ASSIGN_OR_RETURN(*publication.add_symbols(), ReadSymbolsOf(module));
  }
  const fs::path root = inputs.source_root.empty() ? list.root() : inputs.source_root;
  for (const SourceFile& file : list.files()) {
    if (inputs.without_sources) break;
    absl::StatusOr<std::string> contents = ReadFile(root / file.path());
    if (!contents.ok() || Fingerprint(*contents) != file.fingerprint()) {
      gathered.changed_sources.push_back(file.path());
      continue;
    }
    PublishedSource& source = *publication.add_sources();
    source.set_path(file.path());
    source.set_contents(*std::move(contents));
  }
  Release& release = *publication.mutable_release();
  release.set_program(fs::path(inputs.files.front()).filename().string());
  release.set_branch(CurrentBranch(root));
  release.set_commit(OutputOf({"git", "-C", root, "rev-parse", "HEAD"}));
  return gathered;
}

}  // namespace racehive
