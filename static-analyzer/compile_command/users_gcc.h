// The GCC that the bundled Clang stands in for. Instrumented builds use its C++ library and its
// default standards, so that whatever it compiles and links still does.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"

namespace racehive {

// Names a compiler, or its `Gcc::folder`. Without it, that is g++ or else gcc.
inline constexpr char kGccVariable[] = "RACEHIVE_GCC";

struct Gcc {
  // Such as /usr/lib/gcc/x86_64-linux-gnu/16. Empty if there is no compiler to ask.
  std::filesystem::path folder;
  int major_version = 0;
};

// Asks the compiler each time, unless the variable names a folder.
absl::StatusOr<Gcc> FindGcc();

}  // namespace racehive
