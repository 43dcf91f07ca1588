#pragma once

#include <filesystem>
#include <string>

namespace racehive {

// Resolves links. The result is relative if it lies under `root`, which must hold no links.
inline std::string PathFromRoot(const std::filesystem::path& path,
                                const std::filesystem::path& root) {
  std::error_code error;
  std::filesystem::path resolved = std::filesystem::weakly_canonical(path, error);
  if (error) resolved = path.lexically_normal();
  const std::filesystem::path relative = resolved.lexically_relative(root);
  return relative.empty() || *relative.begin() == ".." ? resolved.string() : relative.string();
}

}  // namespace racehive
