#include "hive/dashboard/highlight.h"

#include <algorithm>
#include <string>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/byte_order_mark.h"

namespace racehive::dashboard {
namespace {

constexpr std::string_view kKeywords =
    "_Atomic _Bool _Thread_local alignas alignof asm auto bool break case catch char class "
    "co_await co_return co_yield concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit extern false final float "
    "for friend goto if inline int long mutable namespace new noexcept nullptr NULL operator "
    "override private protected public register reinterpret_cast requires restrict return short "
    "signed sizeof static static_assert static_cast struct switch template this thread_local throw "
    "true try typedef typeid typename union unsigned using virtual void volatile while";

bool IsKeyword(std::string_view word) {
  static const absl::NoDestructor<absl::flat_hash_set<std::string_view>> keywords(
      absl::StrSplit(kKeywords, ' ').operator absl::flat_hash_set<std::string_view>());
  return keywords->contains(word);
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Up to and including `end`, or all of `text`.
std::string_view Through(std::string_view text, size_t from, std::string_view end) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text : text.substr(0, found + end.size());
}

template <typename Predicate>
std::string_view While(std::string_view text, Predicate predicate) {
  return {text.begin(), std::find_if_not(text.begin() + 1, text.end(), predicate)};
}

// A literal that is never closed ends with its line.
std::string_view Quoted(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return text.substr(0, end + 1);
}

Token NextToken(std::string_view rest) {
  constexpr size_t kLongestRawOpening = 19;
  if (rest.starts_with("//")) return {"comment", Through(rest, 0, "\n")};
  if (rest.starts_with("/*")) return {"comment", Through(rest, 2, "*/")};
  if (rest.starts_with("R\"")) {
    const size_t open = rest.substr(0, kLongestRawOpening).find('(');
    if (open != std::string_view::npos) {
      return {"string", Through(rest, open, absl::StrCat(")", rest.substr(2, open - 2), "\""))};
    }
  }
  if (rest[0] == '"' || rest[0] == '\'') return {"string", Quoted(rest)};
  if (rest[0] == '#') return {"directive", While(rest, IsWordCharacter)};
  if (absl::ascii_isdigit(rest[0])) {
    return {"number",
            While(rest, [](char c) { return IsWordCharacter(c) || c == '.' || c == '\''; })};
  }
  if (!IsWordCharacter(rest[0])) return {"", rest.substr(0, 1)};
  const std::string_view word = While(rest, IsWordCharacter);
  return {IsKeyword(word) ? "keyword" : "", word};
}

void Append(Token token, SourceLine& line) {
  if (token.text.empty()) return;
  if (line.tokens.empty() || line.tokens.back().kind != token.kind) {
    line.tokens.push_back(token);
    return;
  }
  std::string_view& text = line.tokens.back().text;
  text = {text.begin(), token.text.end()};
}

}  // namespace

std::vector<SourceLine> Highlight(std::string_view source, uint32_t first, uint32_t last) {
  std::vector<SourceLine> lines;
  uint32_t number = 1;
  // A comment may have begun anywhere, so reading starts at the top.
  for (source = WithoutByteOrderMark(source); !source.empty() && number <= last;) {
    const Token token = NextToken(source);
    source.remove_prefix(token.text.size());
    for (std::string_view rest = token.text; !rest.empty() && number <= last;) {
      const std::string_view part = Through(rest, 0, "\n");
      rest.remove_prefix(part.size());
      if (number >= first) {
        if (lines.empty() || lines.back().number != number) lines.push_back({.number = number});
        Append({token.kind, absl::StripSuffix(absl::StripSuffix(part, "\n"), "\r")}, lines.back());
      }
      if (part.ends_with('\n')) ++number;
    }
  }
  return lines;
}

}  // namespace racehive::dashboard
