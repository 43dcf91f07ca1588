#include "static-analyzer/compile_command/users_gcc.h"

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/subprocess.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr char kStartFile[] = "crtbegin.o";
// The compiler that is asked may be one of the wrappers, which must not ask in turn.
constexpr char kBeingAsked[] = "none";

std::optional<Gcc> InstalledIn(const fs::path& folder) {
  std::error_code error;
  Gcc gcc = {.folder = fs::canonical(folder, error)};
  if (error || !fs::exists(gcc.folder / kStartFile, error)) return std::nullopt;
  const std::string version = gcc.folder.filename();
  std::from_chars(version.data(), version.data() + version.size(), gcc.major_version);
  return gcc;
}

std::optional<Gcc> Ask(const std::string& compiler) {
  const absl::StatusOr<ProcessResult> answer =
      RunProcess({compiler, absl::StrCat("-print-file-name=", kStartFile)},
                 {.environment = {{kGccVariable, kBeingAsked}},
                  .capture_output = true,
                  .capture_errors = true});
  if (!answer.ok()) return std::nullopt;
  return InstalledIn(fs::path(absl::StripAsciiWhitespace(answer->output)).parent_path());
}

}  // namespace

absl::StatusOr<Gcc> FindGcc() {
  const char* const variable = std::getenv(kGccVariable);
  const std::string chosen = variable != nullptr ? variable : "";
  if (chosen == kBeingAsked) return Gcc();
  if (chosen.empty()) return Ask("g++").or_else([] { return Ask("gcc"); }).value_or(Gcc());
  if (const auto gcc = InstalledIn(chosen).or_else([&] { return Ask(chosen); })) return *gcc;
  return absl::InvalidArgumentError(
      absl::StrCat(kGccVariable, " names ", chosen, ", which is neither a GCC nor its folder"));
}

}  // namespace racehive
