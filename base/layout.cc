#include "base/layout.h"

#include <cstdlib>

namespace racehive::layout {
namespace {

std::filesystem::path Toolchain() {
  const char* const chosen = std::getenv("RACEHIVE_TOOLCHAIN");
  return chosen != nullptr && *chosen != '\0' ? chosen : Self().replace_filename("toolchain");
}

}  // namespace

std::filesystem::path Self() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::filesystem::path Executable(std::string_view name) { return Self().replace_filename(name); }

std::filesystem::path Plugin() { return Self().replace_filename("racehive_plugin.so"); }

std::filesystem::path Runtime() { return Self().replace_filename("racehive_runtime.o"); }

std::filesystem::path Licences() { return Self().replace_filename("licences"); }

std::filesystem::path Clang() { return Toolchain() / "bin/clang"; }

std::filesystem::path ClangResources() { return Toolchain() / "lib/clang/22"; }

std::filesystem::path Lld() { return Toolchain() / "bin/ld.lld"; }

std::filesystem::path Libraries() { return Toolchain() / "lib"; }

std::filesystem::path PostgresBin() { return Toolchain() / "bin"; }

}  // namespace racehive::layout
