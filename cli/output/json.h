#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "proto/report.pb.h"

namespace racehive {

// Holds every field, also at its default value, so that scripts need no fallbacks.
absl::StatusOr<std::string> FormatJson(const Report& report);

}  // namespace racehive
