#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/status_macros.h"

namespace racehive {

// The token in `text`, without what an editor or a shell put around it. Errors name `source`, and
// never show the text.
inline absl::StatusOr<std::string> ParseToken(std::string_view text, std::string_view source) {
  text = absl::StripAsciiWhitespace(WithoutByteOrderMark(text));
  if (text.empty() || !std::ranges::all_of(text, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(absl::StrCat(source, " should hold one token and no more"));
  }
  return std::string(text);
}

inline absl::StatusOr<std::string> ReadTokenFile(const std::filesystem::path& file) {
  RH_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  return ParseToken(text, file.string());
}

}  // namespace racehive
