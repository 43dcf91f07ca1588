#pragma once

#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"

namespace racehive {

// Leaves the characters that are safe anywhere in a URL, and those in `also_kept`.
inline std::string PercentEncode(std::string_view text, std::string_view also_kept = "") {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-_.~", c) || absl::StrContains(also_kept, c)) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace racehive
