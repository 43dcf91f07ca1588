#pragma once

#include <filesystem>
#include <string>

namespace racehive {

// Without links. A path that cannot be followed keeps its spelling.
inline std::filesystem::path Resolved(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path resolved = std::filesystem::weakly_canonical(path, error);
  return error ? path.lexically_normal() : resolved;
}

// Resolves links. The result is relative if it lies under `root`, which must hold no links.
inline std::string PathFromRoot(const std::filesystem::path& path,
                                const std::filesystem::path& root) {
  const std::filesystem::path resolved = Resolved(path);
  const std::filesystem::path relative = resolved.lexically_relative(root);
  return relative.empty() || *relative.begin() == ".." ? resolved.string() : relative.string();
}

}  // namespace racehive
