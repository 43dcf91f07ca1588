// Where the list of units to analyse comes from.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace racehive::frontend {

struct UnitCommand {
  // Both are absolute, with links resolved.
  std::filesystem::path folder;
  std::filesystem::path source;
  // For LibTooling.
  std::vector<std::string> words;
  // Why the entry's command could not be understood, in which case there are no words.
  std::string error;

  auto operator<=>(const UnitCommand&) const = default;
};

// `path` is a compile_commands.json or its folder. The result is sorted and has no repeats.
absl::StatusOr<std::vector<UnitCommand>> ReadCompilationDatabase(const std::filesystem::path& path);

// For sources that are all compiled with `flags`, in the current folder.
absl::StatusOr<std::vector<UnitCommand>> CommandsForSources(const std::vector<std::string>& sources,
                                                            const std::vector<std::string>& flags);

// The current folder if it holds every source, or else the deepest folder that does.
std::filesystem::path CommonRoot(const std::vector<UnitCommand>& units);

}  // namespace racehive::frontend
