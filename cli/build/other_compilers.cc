#include "cli/build/other_compilers.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "clang/Basic/Version.inc"
#include "cli/build/products.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// Compilers sign what they write, and the linker keeps every signature. The assembler adds none.
bool IsByAnotherCompiler(const fs::path& product) {
  const std::string bytes = ReadFile(product).value_or("");
  return (absl::StrContains(bytes, "GCC: (") || absl::StrContains(bytes, "clang version ")) &&
         !absl::StrContains(bytes, "clang version " CLANG_VERSION_STRING);
}

std::string Remedy(const fs::path& product) {
  std::error_code error;
  for (fs::path folder = product; (folder = folder.parent_path()).has_relative_path();) {
    if (fs::exists(folder / "CMakeCache.txt", error)) {
      return "configure a new build folder with cmake -DCMAKE_C_COMPILER=racehive-cc "
             "-DCMAKE_CXX_COMPILER=racehive-c++, and build that";
    }
    if (fs::exists(folder / "meson-private", error)) {
      return "configure a new build folder with CC=racehive-cc CXX=racehive-c++ meson setup, and "
             "build that";
    }
  }
  return "add CC=racehive-cc CXX=racehive-c++ to make's arguments, or name the compiler without "
         "its folder";
}

}  // namespace

std::optional<std::string> DescribeOtherCompiler(const std::set<fs::path>& folders,
                                                 fs::file_time_type start) {
  std::error_code error;
  std::vector<fs::path> made;
  for (const fs::path& product : FindProducts(folders)) {
    if (fs::last_write_time(product, error) >= start) made.push_back(product);
  }
  // An object says more than a program, which may be only a test of the compiler.
  std::ranges::stable_partition(made,
                                [](const fs::path& file) { return file.extension() == ".o"; });
  const auto found = std::ranges::find_if(made, IsByAnotherCompiler);
  if (found == made.end()) return std::nullopt;
  return absl::StrCat(fs::proximate(*found, error).native(),
                      " came from another compiler, so it has no probes. If the build names a "
                      "compiler by its full path, ",
                      Remedy(*found));
}

}  // namespace racehive
