#include "base/linked_libraries.h"

#include <string_view>

#include "absl/strings/str_split.h"
#include "base/subprocess.h"

namespace racehive {

std::vector<std::filesystem::path> LinkedLibraries(const std::filesystem::path& program) {
  const auto listing = RunProcess({"ldd", std::filesystem::absolute(program)},
                                  {.capture_output = true, .capture_errors = true});
  std::vector<std::filesystem::path> libraries;
  if (!listing.ok()) return libraries;
  // Lines such as "libz.so.1 => /lib/libz.so.1 (0x7f...)".
  for (const std::string_view line : absl::StrSplit(listing->output, '\n')) {
    const size_t arrow = line.find("=> ");
    const size_t address = line.rfind(" (0x");
    if (arrow == std::string_view::npos || address == std::string_view::npos) continue;
    libraries.emplace_back(line.substr(0, address).substr(arrow + 3));
  }
  return libraries;
}

}  // namespace racehive
