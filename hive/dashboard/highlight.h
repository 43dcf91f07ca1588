#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace racehive::dashboard {

struct Token {
  // "comment", "string", "number", "keyword", "directive", or empty for anything else.
  std::string_view kind;
  std::string_view text;

  bool operator==(const Token&) const = default;
};

struct SourceLine {
  uint32_t number = 0;
  std::vector<Token> tokens;
};

// Splits the lines of C or C++ from `first` to `last` into tokens, which point into `source`. Any
// bytes will do.
std::vector<SourceLine> Highlight(std::string_view source, uint32_t first, uint32_t last);

}  // namespace racehive::dashboard
