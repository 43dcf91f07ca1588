// Forces one race again.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "cli/local/local_run.h"

namespace racehive {

// Notes in the user's cache folder how to force each race that the run has proven. Failing to is no
// error: a replay then has to try each order.
void RememberRaces(const LocalRun& run);

// `id` is as the user typed it: a race's id, or a prefix that only one race has.
absl::Status Replay(LocalRun& run, std::string_view id);

}  // namespace racehive
