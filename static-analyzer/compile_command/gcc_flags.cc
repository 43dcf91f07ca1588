#include "static-analyzer/compile_command/gcc_flags.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/strings/ascii.h"
#include "clang/Options/Options.h"

namespace racehive {
namespace {

namespace flag = clang::options;

// Unknown flags of other families stay errors: configure scripts try the flags of other compilers,
// such as -Kthread, and rely on the refusal.
constexpr std::array kGccFamilies = {"-f", "-m", "-g", "-static-lib", "-pass-exit-codes"};

// Clang knows these flags, but not with GCC's values or files.
constexpr std::array kGccValues = {"-specs",
                                   "-fprofile-use",
                                   "-fauto-profile",
                                   "-fplugin",
                                   "-fsanitize=bounds-strict",
                                   "-mtune=intel",
                                   "-mfpmath=both",
                                   "-mfpmath=sse,",
                                   "-mfpmath=sse+",
                                   "-Wa,-a",
                                   "-Wa,-mtune=",
                                   "-Wa,-march=",
                                   "-Wa,--generate-missing-build-notes"};

bool StartsWithAny(std::string_view word, const auto& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return word.starts_with(prefix); });
}

}  // namespace

std::optional<std::vector<std::string>> ReplaceGccFlag(const llvm::opt::Arg& argument) {
  const llvm::opt::Option& option = argument.getOption();
  const std::string value = argument.getNumValues() > 0 ? argument.getValue() : "";
  if (option.matches(flag::OPT_flto_EQ) && absl::ascii_isdigit(value[0])) {
    return std::vector<std::string>{"-flto"};
  }
  const std::string word =
      argument.getSpelling().str() + value + (argument.getNumValues() > 1 ? "," : "");
  const bool drop = option.matches(flag::OPT_UNKNOWN)
                        ? StartsWithAny(value, kGccFamilies) && value != "-mt"
                        : option.hasFlag(flag::Unsupported) || StartsWithAny(word, kGccValues);
  if (drop && !word.starts_with("-V")) return std::vector<std::string>();
  return std::nullopt;
}

std::vector<std::string> DefaultStandardOf(int gcc_version, bool cxx) {
  if (cxx && gcc_version >= 16) return {"-std=gnu++20"};
  if (!cxx && gcc_version >= 15) return {"-std=gnu23"};
  return {};
}

std::vector<std::string> ErrorsThatGccOnlyWarnsOf() {
  return {"-Wno-error=implicit-function-declaration",
          "-Wno-error=implicit-int",
          "-Wno-error=int-conversion",
          "-Wno-error=incompatible-pointer-types",
          "-Wno-error=incompatible-function-pointer-types",
          "-Wno-error=return-mismatch",
          "-Wno-error=c++11-narrowing",
          "-Wno-error=register",
          "-Wno-error=reserved-user-defined-literal",
          "-Wno-error=non-pod-varargs",
          "-Wno-error=missing-template-arg-list-after-template-kw"};
}

std::vector<std::string> WarningsAboutGccFlags() {
  return {"-Wno-unused-command-line-argument", "-Wno-unknown-warning-option",
          "-Wno-ignored-optimization-argument", "-Wno-ignored-gch", "-Wno-deprecated-ofast"};
}

}  // namespace racehive
