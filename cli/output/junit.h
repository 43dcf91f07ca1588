#pragma once

#include <string>

#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

// A test case for the run as a whole, and one for each finding: failed if it fails the command, and
// otherwise skipped, with the reason.
std::string FormatJunit(const Report& report, const OutputOptions& options);

}  // namespace racehive
