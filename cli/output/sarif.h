#pragma once

#include <string>

#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

// SARIF 2.1.0, within what GitHub's code scanning takes. Paths are relative to the Git repository
// that holds the report's root, or else to the root. It reads the sources there, for their columns.
std::string FormatSarif(const Report& report, const OutputOptions& options);

}  // namespace racehive
