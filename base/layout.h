// Where the parts of an installed tree are. Every executable lives in one folder, and finds the
// rest from there, so the tree can be moved:
//
//   PREFIX/bin/{racehive,racehive-cc,racehive-c++}   links into the next folder
//   PREFIX/lib/racehive/                             the executables, the plugin and the runtime
//   PREFIX/lib/racehive/toolchain/{bin,lib,share}    Clang, PostgreSQL and shared libraries
#pragma once

#include <filesystem>
#include <string_view>

namespace racehive::layout {

// The running executable, with links resolved.
std::filesystem::path Self();

// One of our executables, such as "racehive-cc" or "racehive-symbols".
std::filesystem::path Executable(std::string_view name);

std::filesystem::path Plugin();
std::filesystem::path Runtime();
// Ours and those of what we ship.
std::filesystem::path Licences();

// RACEHIVE_TOOLCHAIN replaces the toolchain folder in these. `./dev test` sets it, so they also
// work in unit tests.
std::filesystem::path Clang();
std::filesystem::path ClangResources();
// For link-time optimisation, which the system's linker cannot do for this Clang.
std::filesystem::path Lld();
std::filesystem::path Libraries();
// Holds `initdb`, `postgres`, `pg_dump` and `pg_restore`.
std::filesystem::path PostgresBin();

}  // namespace racehive::layout
