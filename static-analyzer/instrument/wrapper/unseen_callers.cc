#include "static-analyzer/instrument/wrapper/unseen_callers.h"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/runtime/abi.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"

namespace racehive {
namespace {

using Words = std::vector<std::string>;

Words AsOptions(std::string_view names) {
  const std::set<std::string_view> each = absl::StrSplit(names, '\n', absl::SkipEmpty());
  Words options;
  for (const std::string_view name : each)
    options.push_back(absl::StrCat("--called-by-name=", name));
  return options;
}

// The file that a line of the linker's trace names, or nothing. GNU ld writes a member as
// `(ARCHIVE)MEMBER` and the others as `ARCHIVE(MEMBER)`, and old ones write `-lNAME (FILE)`.
std::string_view TracedFile(std::string_view line) {
  line = absl::StripPrefix(line, "trace: ");
  const size_t open = line.rfind('(');
  const std::string_view inside = line.substr(open + 1, line.rfind(')') - open - 1);
  for (const std::string_view file : {line, line.substr(0, open), inside}) {
    std::error_code error;
    if (std::filesystem::is_regular_file(file, error)) return file;
  }
  return {};
}

absl::Status Tell(const std::string& names, const std::string& product) {
  if (const char* file = std::getenv(kUnseenCallersVariable)) {
    if (std::ofstream(file, std::ios::app) << names << std::flush) return absl::OkStatus();
    return absl::ErrnoToStatus(errno, file);
  }
  std::cerr << "racehive: warning: prebuilt code calls functions of " << product
            << " by name, so some races may be missed; analyse again with "
            << absl::StrJoin(AsOptions(names), " ") << '\n';
  return absl::OkStatus();
}

}  // namespace

Words OptionsForUnseenCallers(const std::filesystem::path& file) {
  return AsOptions(ReadFile(file).value_or(""));
}

absl::StatusOr<int> LinkAndCheckCallers(Words link, const std::string& product) {
  link.emplace_back("-Wl,--trace");
  RH_ASSIGN_OR_RETURN(const ProcessResult linked, RunProcess(link, {.capture_output = true}));
  std::set<std::string_view> files = {product};
  bool only_traced = true;
  for (const std::string_view line : absl::StrSplit(linked.output, '\n', absl::SkipEmpty())) {
    const std::string_view file = TracedFile(line);
    if (!file.empty()) files.insert(file);
    // Clang has removed its temporary objects.
    only_traced &= !file.empty() || line.ends_with(".o");
  }
  // The user has asked for more, such as a map, whose lines may look like the trace's.
  if (!only_traced) std::cout << linked.output << std::flush;
  if (linked.exit_status != 0) return linked.exit_status;

  Words check = {layout::Executable("racehive-callers")};
  check.insert(check.end(), files.begin(), files.end());
  RH_ASSIGN_OR_RETURN(const ProcessResult found, RunProcess(check, {.capture_output = true}));
  if (found.output.empty()) return found.exit_status;
  RH_RETURN_IF_ERROR(Tell(found.output, product));
  link.push_back(absl::StrCat("-Wl,--defsym=", abi::kCalledUnseen, "=__racehive_tracking"));
  RH_ASSIGN_OR_RETURN(const ProcessResult relinked, RunProcess(link, {.capture_output = true}));
  return relinked.exit_status;
}

}  // namespace racehive
