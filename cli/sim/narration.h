// Puts a run into words.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/sim/run.h"
#include "cli/sim/trace.h"

namespace racehive::sim {

// Fills in the row's place, function and source.
using Locator = std::function<void(const Event&, Row&)>;

std::vector<Row> Narrate(const Run& run, const Locator& locate);

// How it ended, and then a line for each thread or fault that had a part in that.
std::string DescribeOutcome(const Run& run, const Locator& locate);

// Why the run may not repeat, or empty.
std::string OutsideCauses(const Summary& summary);

}  // namespace racehive::sim
