// Reads the files that users edit by hand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/byte_order_mark.h"

namespace racehive {

struct TextLine {
  absl::Status Error(std::string_view cause) const {
    return absl::InvalidArgumentError(absl::StrCat(file, ":", number, ": ", cause));
  }

  std::string_view file;
  int number = 0;
  std::string_view text;
};

// The lines that are not blank, trimmed.
inline std::vector<TextLine> SplitLines(std::string_view file, std::string_view text) {
  std::vector<TextLine> lines;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    // Files that were joined have a mark on a later line.
    line = absl::StripAsciiWhitespace(WithoutByteOrderMark(line));
    if (!line.empty()) lines.push_back({file, number, line});
  }
  return lines;
}

}  // namespace racehive
