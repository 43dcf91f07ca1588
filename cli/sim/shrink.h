#pragma once

#include <functional>
#include <optional>

#include "cli/sim/run.h"

namespace racehive::sim {

// Runs a script. None when there is no time for more.
using ScriptRunner = std::function<std::optional<Run>(const Script&)>;

// Finds a run that fails as `failure` does with fewer switches, if there is one.
Run Shrink(Run failure, const ScriptRunner& execute);

}  // namespace racehive::sim
