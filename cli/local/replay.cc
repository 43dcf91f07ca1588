#include "cli/local/replay.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "base/user_folders.h"
#include "hive/core/experiments.h"
#include "hive/core/report.h"
#include "hive/core/report_words.h"
#include "hive/core/tally.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

constexpr absl::Duration kLongestPause = absl::Milliseconds(200);

// A cache, whose name holds its format's version. Empty if the user has no cache folder.
std::filesystem::path MemoryFile(const BuildIndex& build) {
  const std::filesystem::path folder = CacheFolder("replays-1");
  return folder.empty() ? folder : folder / FormatId(build.list().build_id());
}

// One way to force the race.
struct Way {
  const Candidate* candidate;
  Pause pause;
};

std::vector<Way> RememberedWays(const BuildIndex& build, std::string_view id) {
  BuildTally tally;
  if (!tally.ParseFromString(ReadFile(MemoryFile(build)).value_or(""))) return {};
  const absl::StatusOr<ProvenRace> race = Reporter(build, {}).FindRace(tally, id);
  if (!race.ok() || race->owner->confined()) return {};
  const auto [candidate, sites] = race->sources.front();
  return {{candidate, ReplayPause(tally.candidates().at(candidate->id()), *sites)}};
}

// For a race that was proven elsewhere: each of its sites paused, with either going first.
std::vector<Way> EveryWay(const BuildIndex& build, uint64_t id) {
  const LineNames lines(build.list());
  const auto named = [&](const Site& one, const Site& other) {
    return absl::c_any_of(one.places(), [&](const Place& a) {
      return absl::c_any_of(other.places(),
                            [&](const Place& b) { return lines.RaceId(a, b) == id; });
    });
  };
  std::vector<Way> ways;
  for (const Order order : {ORDER_ARRIVER_FIRST, ORDER_PAUSED_FIRST}) {
    for (const Candidate& candidate : build.list().candidates()) {
      for (const uint64_t writer : candidate.sites()) {
        const Site& site = *build.FindSite(writer);
        if (!words::Writes(site.kind())) continue;
        for (const uint64_t other : candidate.sites()) {
          if (!named(site, *build.FindSite(other))) continue;
          for (const auto& [paused, partner] :
               {std::pair(other, writer), std::pair(writer, other)}) {
            Pause& pause = ways.emplace_back(&candidate).pause;
            pause.set_site(paused);
            pause.set_partner(partner);
            pause.set_order(order);
          }
        }
      }
    }
  }
  return ways;
}

Assignment AssignmentFor(const LocalRun& run, const Way& way, int attempt) {
  Assignment assignment;
  assignment.set_build_id(run.build().list().build_id());
  assignment.set_seed(attempt);
  Task& task = *assignment.add_tasks();
  task.set_candidate(way.candidate->id());
  *task.mutable_sites() = way.candidate->sites();
  task.set_detect(true);
  Pause& pause = *task.add_pauses() = way.pause;
  // One race has the execution to itself, so it can wait as long as is allowed, more than once.
  const int64_t micros = absl::ToInt64Microseconds(run.options().max_pause.value_or(kLongestPause));
  pause.set_first_micros(std::clamp<int64_t>(pause.first_micros(), micros / 4, micros));
  pause.set_max_micros(micros);
  if (attempt % 2 == 1) pause.clear_skip();
  return assignment;
}

bool HasForced(const LocalRun& run, const Way& way) {
  const auto seen = run.tally().candidates().find(way.candidate->id());
  return seen != run.tally().candidates().end() &&
         absl::c_any_of(seen->second.races(), [&](const RaceTally& race) {
           return race.low() == std::min(way.pause.site(), way.pause.partner()) &&
                  race.high() == std::max(way.pause.site(), way.pause.partner()) &&
                  absl::c_any_of(race.examples(),
                                 [](const RaceRecord& one) { return one.proof() == COLLISION; });
         });
}

}  // namespace

void RememberRaces(const LocalRun& run) {
  BuildTally proven;
  for (const auto& [id, seen] : run.tally().candidates()) {
    if (!seen.races().empty()) (*proven.mutable_candidates())[id] = seen;
  }
  const std::filesystem::path file = MemoryFile(run.build());
  if (proven.candidates().empty() || file.empty() ||
      run.build().list().build_id() == kAllSitesBuild) {
    return;
  }
  // An earlier run may have seen harm that this one did not.
  if (BuildTally earlier; earlier.ParseFromString(ReadFile(file).value_or("")))
    Merge(earlier, proven);
  CreatePrivateFolder(file.parent_path()).IgnoreError();
  WriteFile(file, proven.SerializeAsString()).IgnoreError();
}

absl::Status Replay(LocalRun& run, std::string_view id) {
  if (run.build().list().build_id() == kAllSitesBuild) {
    return absl::InvalidArgumentError("--replay needs a build with analysed candidates, not `all`");
  }
  std::vector<Way> ways = RememberedWays(run.build(), id);
  const bool remembered = !ways.empty();
  if (!remembered) ways = EveryWay(run.build(), ParseId(id).value_or(0));
  if (ways.empty()) return absl::NotFoundError(absl::StrCat("this build has no race '", id, "'"));
  run.Attend();
  const int attempts =
      remembered ? run.options().runs : std::min(run.options().runs, static_cast<int>(ways.size()));
  bool forced = false;
  for (int attempt = 0; attempt < attempts && !(forced && remembered); ++attempt) {
    const Way& way = ways[attempt % ways.size()];
    RH_ASSIGN_OR_RETURN(const ExecutionResult result,
                        run.Execute(AssignmentFor(run, way, attempt)));
    forced |= HasForced(run, way);
    if (result.interrupted_by != 0 || result.exit.kind != EXIT_CLEAN) break;
  }
  if (!forced) absl::FPrintF(stderr, "racehive: the two accesses could not be made to collide\n");
  return absl::OkStatus();
}

}  // namespace racehive
