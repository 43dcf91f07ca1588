// A compiler's command line, as a build system or a compilation database gives it, translated for
// the bundled Clang. The analyzer and the wrappers both start here, so they compile the same code.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace racehive {

// An input that holds C or C++.
struct SourceInput {
  // As it was written, so relative to the command's folder unless it is absolute.
  std::string path;
  // As `-x` names it: "c", "c++", "cpp-output" or "c++-cpp-output".
  std::string language;

  bool operator==(const SourceInput&) const = default;
};

struct CompileCommand {
  enum class Mode {
    kNoCode,       // No input (--version), or -E, -M, -fsyntax-only, or only headers to precompile.
    kCompile,      // -c or -S.
    kPartialLink,  // -r.
    kLink,         // An executable or a shared library, from objects or straight from sources.
  };

  Mode mode = Mode::kNoCode;
  // Whether the compiler's name is a C++ driver's.
  bool cxx_driver = false;
  bool debug_info = false;
  bool link_time_optimization = false;
  // Objects, libraries, assembly and headers are not among these.
  std::vector<SourceInput> sources;
  // The files that it writes in a mode other than kNoCode: that of -o, or else the defaults.
  std::vector<std::string> outputs;

  // The whole command for Clang, without the program's name.
  std::vector<std::string> arguments;
  // The part of `arguments` that decides what a source means: no inputs, outputs, mode, dependency
  // files, linker flags or precompiled headers.
  std::vector<std::string> source_flags;
};

// Parses `words`, which start with the compiler or with launchers such as ccache. Response files
// are read relative to `folder`. Flags that only GCC knows are dropped, and those that select the
// headers, libraries and default standard of the user's GCC are added.
absl::StatusOr<CompileCommand> ParseCompileCommand(const std::vector<std::string>& words,
                                                   const std::filesystem::path& folder);

// The command line that gives one source to LibTooling, to be run in the command's folder. It
// starts with Clang's path, names no action, writes no file and prints no warning.
std::vector<std::string> FrontEndCommand(const CompileCommand& command, const SourceInput& source);

}  // namespace racehive
