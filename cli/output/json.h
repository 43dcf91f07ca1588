#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/report.pb.h"

namespace racehive {

// Holds every field, also at its default value, so that scripts need no fallbacks.
absl::StatusOr<std::string> FormatJson(const Report& report);

// `file` names the text in errors.
absl::StatusOr<Report> ParseJson(std::string_view file, std::string_view text);

}  // namespace racehive
