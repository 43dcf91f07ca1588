// Where Clang's command line differs from GCC's, which most builds were written for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llvm/Option/Arg.h"

namespace racehive {

// What Clang gets in place of a flag that only GCC accepts, which is usually nothing. No value for
// any other flag.
std::optional<std::vector<std::string>> ReplaceGccFlag(const llvm::opt::Arg& argument);

// Flags that accept the old code that GCC compiles with a warning.
std::vector<std::string> ErrorsThatGccOnlyWarnsOf();

// Flags that silence Clang's remarks on GCC's flags, which -Werror would make fatal.
std::vector<std::string> WarningsAboutGccFlags();

// The flag for what that GCC compiles by default, where Clang's default is older.
std::vector<std::string> DefaultStandardOf(int gcc_version, bool cxx);

}  // namespace racehive
