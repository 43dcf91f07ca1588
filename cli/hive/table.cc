#include "cli/hive/table.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"

namespace racehive {

void PrintTable(const std::vector<TableRow>& rows) {
  std::vector<int> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppendFormat(&line, "%-*s  ", widths[i], row[i]);
    // Names come from other people, and must not drive the terminal.
    std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

std::string FormatMoment(int64_t seconds) {
  return absl::FormatTime("%F %R", absl::FromUnixSeconds(seconds), absl::LocalTimeZone());
}

const char* FormatStanding(bool revoked, bool withdrawn) {
  if (withdrawn) return "withdrawn";
  return revoked ? "revoked" : "active";
}

}  // namespace racehive
