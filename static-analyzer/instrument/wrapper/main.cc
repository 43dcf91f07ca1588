// racehive-cc and racehive-c++: drop-in compilers that run the bundled Clang with the plugin, and
// link the runtime. The name that it is called by picks the language.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/candidates_path.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "static-analyzer/compile_command/compile_command.h"
#include "static-analyzer/instrument/wrapper/recording.h"
#include "static-analyzer/instrument/wrapper/unseen_callers.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;
using Mode = CompileCommand::Mode;
using Words = std::vector<std::string>;

constexpr char kScanner[] = "clang-scan-deps";

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Such as /tmp, whose files belong to no project.
bool IsSharedFolder(const fs::path& folder) {
  std::error_code error;
  return (fs::status(folder, error).permissions() & fs::perms::sticky_bit) != fs::perms::none;
}

// The candidates to instrument, as the plugin wants them. Builds descend into subfolders, so the
// default file may be in a parent.
absl::StatusOr<std::string> FindCandidates(const fs::path& folder) {
  std::string chosen = Variable(kCandidatesVariable);
  if (chosen == kAllCandidates || chosen == kNoCandidates) return chosen;
  if (!chosen.empty()) {
    if (access(chosen.c_str(), R_OK) == 0) return folder / chosen;
    return absl::ErrnoToStatus(errno, absl::StrCat(kCandidatesVariable, " names ", chosen));
  }
  for (fs::path place = folder; place.has_relative_path(); place = place.parent_path()) {
    if (place != folder && IsSharedFolder(place)) break;
    if (access((place / kCandidatesFile).c_str(), R_OK) == 0) return place / kCandidatesFile;
  }
  return "";
}

bool IsChildOfCcache() {
  std::error_code error;
  const fs::path program = fs::read_symlink(absl::StrCat("/proc/", getppid(), "/exe"), error);
  return program.filename() == "ccache";
}

void AddLinkFlags(const CompileCommand& command, Words& clang) {
  // libtool links with -nostdlib and names the C library itself, ahead of the runtime.
  const bool names_libc = std::ranges::contains(clang, "-lc");
  clang.insert(clang.end(), {"-xnone", layout::Runtime(), "-Wl,--build-id,--eh-frame-hdr"});
  // A library that is loaded later checks these to see that the program has hooks.
  clang.emplace_back("-Wl,--export-dynamic-symbol=__racehive_unit_*");
  if (names_libc) clang.emplace_back("-lc");
  if (command.link_time_optimization) {
    clang.insert(clang.end(), {"-fuse-ld=lld", "--ld-path=" + layout::Lld().native(), "-T",
                               layout::Runtime().replace_extension(".lds")});
  }
}

absl::StatusOr<int> RunClang(const Words& clang, const CompileCommand& command, bool checks_link) {
  if (checks_link) return LinkAndCheckCallers(clang, command.outputs.front());
  RH_ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(clang));
  return result.exit_status;
}

// CMake has this tool scan every C++20 source for modules: OPTIONS -- COMPILER ARGUMENTS.
absl::StatusOr<int> ScanDependencies(Words words, const fs::path& folder) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes != words.end()) {
    RH_ASSIGN_OR_RETURN(const CompileCommand command,
                        ParseCompileCommand({dashes + 1, words.end()}, folder));
    words.erase(dashes + 1, words.end());
    words.push_back(layout::Clang());
    words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  }
  words.front() = layout::Clang().replace_filename(kScanner);
  return ReplaceProcess(words);
}

absl::StatusOr<int> Compile(Words words) {
  std::error_code error;
  const fs::path folder = fs::current_path(error);
  if (fs::path(words.front()).filename() == kScanner) return ScanDependencies(words, folder);
  RH_ASSIGN_OR_RETURN(CompileCommand command, ParseCompileCommand(words, folder));
  const bool makes_product = command.mode != Mode::kNoCode && !IsFeatureTest(command, folder);
  const std::string recording = makes_product ? Variable(kRecordingVariable) : "";
  // `racehive build` swaps the compiler under a project that may never have seen Clang's warnings.
  if (!recording.empty() && std::erase(words, "-Werror") > 0) {
    RH_ASSIGN_OR_RETURN(command, ParseCompileCommand(words, folder));
  }
  // ccache cannot see the candidates, so it would return objects with stale probes. When its own
  // run of the preprocessor fails, it steps aside and calls the compiler.
  if (std::ranges::contains(words, "-E") && IsChildOfCcache()) return EXIT_FAILURE;
  if (makes_product && IsChildOfCcache()) {
    return absl::FailedPreconditionError(
        "ccache's depend mode would keep objects with stale probes; set CCACHE_NODEPEND=1");
  }

  Words clang = command.arguments;
  clang.insert(clang.begin(), layout::Clang());
  bool checks_link = false;
  if (makes_product) {
    RH_ASSIGN_OR_RETURN(const std::string candidates, FindCandidates(folder));
    if (candidates.empty() && command.mode == Mode::kLink) {
      std::fprintf(stderr,
                   "racehive: warning: no %s here or above, so nothing gets probes; use "
                   "`racehive build` or `racehive analyze`\n",
                   kCandidatesFile);
    }
    if (!candidates.empty() && candidates != kNoCandidates && !command.sources.empty()) {
      setenv(kCandidatesVariable, candidates.c_str(), /*overwrite=*/1);
      clang.push_back("-fpass-plugin=" + layout::Plugin().native());
      if (!command.debug_info) clang.emplace_back("-gline-tables-only");
    }
    if (command.mode == Mode::kLink) AddLinkFlags(command, clang);
    // Without an analysis, no function trusts its callers.
    checks_link = command.mode == Mode::kLink && fs::path(candidates).is_absolute();
  }
  if (command.mode == Mode::kLink && std::ranges::contains(clang, "-fopenmp")) {
    // Clang needs LLVM's OpenMP library, and the system has GCC's.
    const std::string openmp = layout::Executable("openmp");
    clang.insert(clang.end(), {"-L", openmp, "-Xlinker", "-rpath", "-Xlinker", openmp});
  }
  if (recording.empty() || command.sources.empty()) {
    if (checks_link) return LinkAndCheckCallers(clang, command.outputs.front());
    return ReplaceProcess(clang);
  }
  const Recording record(recording);
  const Words flags = record.CompilerFlags();
  clang.insert(clang.end(), flags.begin(), flags.end());
  RH_ASSIGN_OR_RETURN(const int status, RunClang(clang, command, checks_link));
  if (status == 0) RH_RETURN_IF_ERROR(record.Add(command, folder));
  return status;
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  const absl::StatusOr<int> status = racehive::Compile({argv, argv + argc});
  if (status.ok()) return *status;
  std::fprintf(stderr, "racehive: %s\n", std::string(status.status().message()).c_str());
  return 2;
}
