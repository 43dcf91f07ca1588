#pragma once

#include <string>

#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

// The report for a terminal: each race in full, harmful ones first, then what needs attention, then
// the totals. Control characters in the program's names and lines are made harmless.
std::string FormatText(const Report& report, const OutputOptions& options, bool colour);

}  // namespace racehive
