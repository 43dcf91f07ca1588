#pragma once

#include <string>

#include "cli/output/findings.h"
#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

inline constexpr int kListedCandidates = 10;

// The report for a terminal: each race in full, harmful ones first, then what needs attention, then
// the totals. Control characters in the program's names and lines are made harmless.
std::string FormatText(const Report& report, const OutputOptions& options, bool colour);

// What the same report says of one finding, with no colour.
std::string FormatFinding(const Report& report, const Finding& finding,
                          const OutputOptions& options);

}  // namespace racehive
