#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "cli/sim/runner.h"

namespace racehive::sim {

// Told of each run that counts, one at a time and in order, with what the race detector saw.
using RunObserver =
    std::function<absl::Status(const Run&, std::vector<Evidence>, const std::vector<SeenModule>&)>;

// Runs up to `seeds` seeds, `jobs` at a time, and returns the first that fails. Which seeds those
// are does not depend on `jobs` or on timing.
absl::StatusOr<std::optional<Run>> Explore(const Conditions& conditions, const CandidateList& list,
                                           uint32_t seeds, uint32_t jobs,
                                           const RunObserver& observe);

}  // namespace racehive::sim
