#include "cli/output/json.h"

#include "base/status_macros.h"
#include "google/protobuf/json/json.h"

namespace racehive {

absl::StatusOr<std::string> FormatJson(const Report& report) {
  std::string json;
  RH_RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      report, &json, {.add_whitespace = true, .always_print_fields_with_no_presence = true}));
  return json;
}

}  // namespace racehive
