#include "hive/dashboard/http.h"

#include "absl/strings/str_cat.h"
#include "base/percent_encoding.h"

namespace racehive {

std::string QueryString(const HttpFields& fields) {
  std::string query;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    absl::StrAppend(&query, query.empty() ? "?" : "&", PercentEncode(name), "=",
                    PercentEncode(value));
  }
  return query;
}

}  // namespace racehive
