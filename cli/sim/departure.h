#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cli/sim/run.h"

namespace racehive::sim {

// The first step, from 1, at which two runs are known to differ. None if they are the same.
std::optional<uint64_t> FindDeparture(const Run& expected, const Run& actual);

// Compares a run with the last that the same program, seed and `settings` made on this machine,
// and then keeps it for the next comparison if there was none. With `replace`, keeps it anyway.
std::optional<uint64_t> CompareWithEarlier(const Run& run, uint64_t settings, bool replace);

}  // namespace racehive::sim
