#include "static-analyzer/instrument/wrapper/recording.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// A unit's file holds its fields and then its arguments, with this between them.
constexpr std::string_view kSeparator("\0", 1);
constexpr size_t kUnitFields = 3;

fs::path Resolve(const fs::path& folder, const fs::path& file) {
  std::error_code error;
  return fs::weakly_canonical((folder / file).parent_path(), error) / file.filename();
}

absl::Status WriteWithParents(const fs::path& file, std::string_view contents) {
  RH_RETURN_IF_ERROR(CreatePrivateFolder(file.parent_path()));
  return WriteFile(file, contents);
}

}  // namespace

bool IsFeatureTest(const CompileCommand& command, const fs::path& folder) {
  constexpr std::array kMarks = {"/CMakeTmp/",     "/CMakeScratch/",  "/CompilerIdC",
                                 "/_CMakeLTOTest", "/ffconf.",        "/objs/autotest",
                                 "/.sconf_temp/",  "/meson-private/", "/dev/null"};
  const auto is_marked = [&](const std::string& file) {
    if (fs::path(file).filename().native().starts_with("conftest")) return true;
    const std::string path = folder / file;
    return std::ranges::any_of(kMarks, [&](auto mark) { return absl::StrContains(path, mark); });
  };
  return std::ranges::any_of(command.outputs, is_marked) ||
         std::ranges::any_of(command.sources, is_marked, &SourceInput::path);
}

fs::path Recording::HeaderList() const { return folder_ / absl::StrCat("headers-", getpid()); }

std::vector<std::string> Recording::CompilerFlags() const {
  return {"-Xclang", "-header-include-file", "-Xclang", HeaderList()};
}

absl::Status Recording::Copy(const fs::path& file) const {
  const fs::path copy = folder_ / "copies" / file.relative_path();
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return absl::OkStatus();
  if (fs::last_write_time(copy, error) > fs::last_write_time(file, error)) return absl::OkStatus();
  RH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(file));
  return WriteWithParents(copy, contents);
}

absl::Status Recording::Add(const CompileCommand& command, const fs::path& folder) const {
  const std::string headers = ReadFile(HeaderList()).value_or("");
  unlink(HeaderList().c_str());
  for (const std::string_view line : absl::StrSplit(headers, '\n', absl::SkipEmpty())) {
    std::string header;
    if (absl::CUnescape(line, &header)) RH_RETURN_IF_ERROR(Copy(Resolve(folder, header)));
  }
  for (size_t i = 0; i < command.sources.size(); ++i) {
    const SourceInput& input = command.sources[i];
    const fs::path source = Resolve(folder, input.path);
    // A source that came through a pipe cannot be read again.
    if (input.path == "-" || !fs::is_regular_file(source)) continue;
    RH_RETURN_IF_ERROR(Copy(source));
    const fs::path output = Resolve(folder, command.outputs[command.outputs.size() > 1 ? i : 0]);
    std::vector<std::string> fields = {folder, source, output, command.cxx_driver ? "c++" : "cc"};
    fields.insert(fields.end(), command.source_flags.begin(), command.source_flags.end());
    fields.insert(fields.end(), {"-c", "-x", input.language, input.path});
    const uint64_t name = Fingerprint(absl::StrCat(source.native(), kSeparator, output.native()));
    RH_RETURN_IF_ERROR(WriteWithParents(folder_ / "units" / absl::StrCat(name),
                                        absl::StrJoin(fields, kSeparator)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RecordedUnit>> Recording::Units() const {
  std::vector<RecordedUnit> units;
  std::error_code none_recorded;
  for (const fs::path& file : fs::directory_iterator(folder_ / "units", none_recorded)) {
    RH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(file));
    const std::vector<std::string> fields = absl::StrSplit(contents, kSeparator);
    if (fields.size() <= kUnitFields) continue;
    units.push_back(
        {fields[0], fields[1], fields[2], {fields.begin() + kUnitFields, fields.end()}});
  }
  std::ranges::sort(units, {}, [](const auto& unit) { return std::tie(unit.source, unit.output); });
  return units;
}

std::map<fs::path, fs::path> Recording::Copies() const {
  std::map<fs::path, fs::path> copies;
  const fs::path root = folder_ / "copies";
  std::error_code none_recorded;
  for (const auto& entry : fs::recursive_directory_iterator(root, none_recorded)) {
    if (entry.is_regular_file()) copies["/" / entry.path().lexically_relative(root)] = entry;
  }
  return copies;
}

}  // namespace racehive
