#include "cli/output/json.h"

#include "absl/strings/str_cat.h"
#include "base/byte_order_mark.h"
#include "base/status_macros.h"
#include "google/protobuf/json/json.h"

namespace racehive {

absl::StatusOr<std::string> FormatJson(const Report& report) {
  std::string json;
  RH_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      report, &json, {.add_whitespace = true, .always_print_fields_with_no_presence = true}));
  return json;
}

absl::StatusOr<Report> ParseJson(std::string_view file, std::string_view text) {
  Report report;
  const absl::Status parsed = google::protobuf::json::JsonStringToMessage(
      WithoutByteOrderMark(text), &report, {.ignore_unknown_fields = true});
  // Any other JSON would read as a report with no candidates, and so empty a baseline.
  if (parsed.ok() && !report.build_id().empty()) return report;
  return absl::InvalidArgumentError(absl::StrCat(file, " is not a report that --json wrote"));
}

}  // namespace racehive
