#include "cli/build/two_pass_build.h"

#include <algorithm>
#include <iostream>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/candidates_path.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "cli/build/compiler_names.h"
#include "cli/build/other_compilers.h"
#include "cli/build/outdated_products.h"
#include "nlohmann/json.hpp"
#include "static-analyzer/instrument/wrapper/recording.h"
#include "static-analyzer/instrument/wrapper/unseen_callers.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;
using Units = std::vector<RecordedUnit>;

constexpr char kNothingCompiled[] =
    "the command compiled nothing through Racehive. Clean the tree, and give racehive build the "
    "command that compiles";

// In the folder of a pass's recording.
constexpr char kUnseenCallersFile[] = "unseen-callers";

void Announce(std::string_view step) { std::cerr << "racehive: " << step << '\n'; }

bool Exists(const fs::path& file) {
  std::error_code error;
  return fs::exists(fs::symlink_status(file, error));
}

// Where the build's products may be: here, and in any folder that it names, as in `make -C ../out`.
std::set<fs::path> BuildFolders(const std::vector<std::string>& command) {
  std::set<fs::path> folders = {fs::current_path()};
  for (size_t i = 1; i < command.size(); ++i) {
    std::error_code error;
    const bool names_folder = command[i - 1] == "-C" || command[i - 1] == "--build";
    if (names_folder && fs::is_directory(command[i], error)) {
      folders.insert(fs::canonical(command[i], error));
    }
  }
  return folders;
}

// Builds paste $CC into shell commands unquoted. The full path lets a tree that was configured here
// build later too; where it would need quotes, the name is found through PATH.
std::string CompilerWord(std::string_view name) {
  const std::string path = layout::Executable(name);
  const bool is_plain = std::ranges::all_of(
      path, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._+-", c); });
  return is_plain ? path : std::string(name);
}

// Runs the user's command with the wrappers in place of every compiler, and returns what it built.
absl::StatusOr<Units> RunPass(const std::vector<std::string>& command,
                              const std::string& candidates, const fs::path& recording) {
  const ProcessOptions options{.environment = {
                                   {"CC", CompilerWord("racehive-cc")},
                                   {"CXX", CompilerWord("racehive-c++")},
                                   {"CCACHE_DISABLE", "1"},
                                   {"SCCACHE_RECACHE", "1"},
                                   {"DISTCC_HOSTS", "localhost"},
                                   {kCandidatesVariable, candidates},
                                   {kRecordingVariable, recording},
                                   {kUnseenCallersVariable, recording / kUnseenCallersFile},
                               }};
  RH_RETURN_IF_ERROR(CreatePrivateFolder(recording));
  const OutdatedProducts outdated(BuildFolders(command));
  RH_ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(command, options));
  if (result.exit_status != 0) {
    return absl::AbortedError(absl::StrCat("the build failed: `", absl::StrJoin(command, " "),
                                           "` ended with status ", result.exit_status));
  }
  return Recording(recording).Units();
}

absl::Status WriteDatabase(const Units& units, const fs::path& file) {
  nlohmann::json database = nlohmann::json::array();
  for (const RecordedUnit& unit : units) {
    database.push_back({{"directory", unit.folder.native()},
                        {"file", unit.source.native()},
                        {"output", unit.output.native()},
                        {"arguments", unit.arguments}});
  }
  return WriteFile(file, database.dump(1, ' ', false, nlohmann::json::error_handler_t::replace));
}

// Puts back the files and folders that the build deleted after compiling them. Returns those that
// it made, parents first.
std::vector<fs::path> RestoreDeleted(const Recording& recording, const Units& units) {
  std::vector<fs::path> restored;
  std::error_code error;  // The analyzer names any file that is still missing.
  const auto restore_folder = [&](const fs::path& folder) {
    fs::path parent;
    for (const fs::path& name : folder) {
      if (fs::create_directory(parent /= name, error)) restored.push_back(parent);
    }
  };
  for (const RecordedUnit& unit : units) restore_folder(unit.folder);
  for (const auto& [original, copy] : recording.Copies()) {
    if (Exists(original)) continue;
    restore_folder(original.parent_path());
    if (fs::copy_file(copy, original, error)) restored.push_back(original);
  }
  return restored;
}

absl::Status Analyze(const BuildRequest& request, const Units& units, const fs::path& recording) {
  RH_RETURN_IF_ERROR(WriteDatabase(units, recording / "compile_commands.json"));
  const std::vector<fs::path> restored = RestoreDeleted(Recording(recording), units);
  const absl::Cleanup remove_restored = [&restored] {
    std::error_code error;
    std::for_each(restored.rbegin(), restored.rend(), [&](auto& file) { fs::remove(file, error); });
  };
  std::vector<std::string> command = {
      layout::Executable("racehive-analyze"), "analyze", "-p", recording, "-o", request.candidates};
  command.insert(command.end(), request.analysis_options.begin(), request.analysis_options.end());
  RH_ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(command));
  if (result.exit_status == 0) return absl::OkStatus();
  return absl::AbortedError("the analysis failed, so the build has no probes");
}

absl::Status CheckAllRebuilt(const Units& first, const Units& second) {
  std::set<fs::path> rebuilt;
  for (const RecordedUnit& unit : second) rebuilt.insert(unit.source);
  const auto missed = std::ranges::find_if(first, [&](const RecordedUnit& unit) {
    return !rebuilt.contains(unit.source) && Exists(unit.source);
  });
  if (missed == first.end()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the second run of the command did not compile ", missed->source.native(),
      " again, so it has no probes. Give racehive build a command that cleans first, such as "
      "sh -c 'make clean && make'"));
}

absl::Status AddProbes(const BuildRequest& request, const Units& units, const fs::path& recording,
                       const fs::path& new_recording) {
  Announce(absl::StrCat("analysing the ", units.size(), " compilation(s) that the command made"));
  RH_RETURN_IF_ERROR(Analyze(request, units, recording));

  Announce("building again, with probes");
  // Units without a candidate are rebuilt too: they need the hooks on their synchronisation.
  for (const RecordedUnit& unit : units) {
    std::error_code error;
    if (fs::is_regular_file(fs::symlink_status(unit.output, error))) fs::remove(unit.output, error);
  }
  RH_ASSIGN_OR_RETURN(const Units rebuilt,
                      RunPass(request.command, fs::absolute(request.candidates), new_recording));
  return CheckAllRebuilt(units, rebuilt);
}

}  // namespace

absl::Status BuildInstrumented(BuildRequest request) {
  RH_ASSIGN_OR_RETURN(const TemporaryFolder scratch, TemporaryFolder::Create());
  const fs::path recording = scratch.path() / "first";
  // Files are dated by a coarser clock than ours.
  const fs::file_time_type start = fs::last_write_time(scratch.path());
  const bool analyse = request.candidates != kAllCandidates;
  // Many makefiles name gcc or g++ themselves, and the command may be a compiler too.
  RH_RETURN_IF_ERROR(PutWrappersOnPath(scratch.path()));
  RH_ASSIGN_OR_RETURN(
      const Units units,
      RunPass(request.command, analyse ? kNoCandidates : kAllCandidates, recording));
  const std::optional<std::string> other =
      DescribeOtherCompiler(BuildFolders(request.command), start);
  if (units.empty()) return absl::FailedPreconditionError(other.value_or(kNothingCompiled));
  // Builds do use another compiler on purpose, as for their own tools.
  const absl::Cleanup warn_last = [&other] {
    if (other) Announce("warning: " + *other);
  };
  if (!request.database.empty()) RH_RETURN_IF_ERROR(WriteDatabase(units, request.database));
  if (!analyse) return absl::OkStatus();

  RH_RETURN_IF_ERROR(AddProbes(request, units, recording, scratch.path() / "second"));
  if (const auto options = OptionsForUnseenCallers(scratch.path() / "second" / kUnseenCallersFile);
      !options.empty()) {
    Announce(absl::StrCat("prebuilt code calls the program by name; this saves a pass next time: ",
                          absl::StrJoin(options, " ")));
    request.analysis_options.insert(request.analysis_options.end(), options.begin(), options.end());
    RH_RETURN_IF_ERROR(AddProbes(request, units, recording, scratch.path() / "third"));
  }
  Announce("the build is instrumented; try it with racehive run -- PROGRAM");
  return absl::OkStatus();
}

}  // namespace racehive
