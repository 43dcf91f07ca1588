#pragma once

#include <string>
#include <string_view>

#include "utf8_validity.h"

namespace racehive {

// With a question mark for each byte that is not part of a UTF-8 character.
inline std::string ValidUtf8(std::string_view text) {
  std::string valid(text);
  for (size_t i = 0; (i += utf8_range::SpanStructurallyValid(text.substr(i))) < text.size(); ++i) {
    valid[i] = '?';
  }
  return valid;
}

}  // namespace racehive
