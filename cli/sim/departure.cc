#include "cli/sim/departure.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/user_folders.h"

namespace racehive::sim {
namespace {

constexpr char kVersion[] = "racehive-schedule-1";

// Empty if there is no place for it.
std::filesystem::path PathOf(const Run& run, uint64_t settings) {
  const std::filesystem::path folder = CacheFolder("schedules");
  if (folder.empty()) return {};
  const uint64_t key = Combine(Combine(run.summary.identity, run.seed), settings);
  return folder / absl::StrCat(absl::Hex(key, absl::kZeroPad16));
}

std::optional<Run> Load(const std::filesystem::path& path) {
  std::istringstream text(ReadFile(path).value_or(""));
  std::string version;
  Run run;
  if (!(text >> version >> run.summary.steps >> run.summary.digest) || version != kVersion) {
    return std::nullopt;
  }
  for (uint16_t digest = 0; text >> digest;) run.trail.push_back(digest);
  return run;
}

}  // namespace

std::optional<uint64_t> FindDeparture(const Run& expected, const Run& actual) {
  if (expected.summary.digest == actual.summary.digest) return std::nullopt;
  return std::ranges::mismatch(expected.trail, actual.trail).in1 - expected.trail.begin() + 1;
}

std::optional<uint64_t> CompareWithEarlier(const Run& run, uint64_t settings, bool replace) {
  const std::filesystem::path path = PathOf(run, settings);
  if (path.empty()) return std::nullopt;
  if (const std::optional<Run> earlier = replace ? std::nullopt : Load(path)) {
    const std::optional<uint64_t> step = FindDeparture(*earlier, run);
    // A run that was stopped, as in a debugger, has not left the schedule.
    const bool stopped = step > std::min(run.summary.steps, earlier->summary.steps);
    if (!stopped) return step;
    if (run.summary.steps < earlier->summary.steps) return std::nullopt;
  }
  // Without the file, the next run only lacks this check.
  CreatePrivateFolder(path.parent_path()).IgnoreError();
  WriteFile(path, absl::StrCat(kVersion, " ", run.summary.steps, " ", run.summary.digest, " ",
                               absl::StrJoin(run.trail, " "), "\n"))
      .IgnoreError();
  return std::nullopt;
}

}  // namespace racehive::sim
