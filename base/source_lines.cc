#include "base/source_lines.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/utf8.h"

namespace racehive {

std::string SourceLines::At(const std::filesystem::path& file, uint32_t line) {
  constexpr size_t kMaxLength = 200;
  const auto [entry, is_new] = files_.try_emplace(file);
  std::vector<std::string>& lines = entry->second;
  if (is_new) {
    const std::string text = ReadFile(file).value_or("");
    lines = absl::StrSplit(WithoutByteOrderMark(text), '\n');
  }
  if (line == 0 || line > lines.size()) return "";
  return ValidUtf8(absl::StripAsciiWhitespace(lines[line - 1]).substr(0, kMaxLength));
}

}  // namespace racehive
