// Racehive's folders under the XDG Base Directory Specification. Each is empty if there is none.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace racehive {

// A relative path counts as none.
inline std::filesystem::path FolderNamedBy(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

inline std::filesystem::path UserFolder(const char* variable, std::string_view in_home) {
  if (const auto chosen = FolderNamedBy(variable); !chosen.empty()) return chosen / "racehive";
  const auto home = FolderNamedBy("HOME");
  return home.empty() ? home : home / in_home / "racehive";
}

inline std::filesystem::path CacheFolder(std::string_view name) {
  const auto cache = UserFolder("XDG_CACHE_HOME", ".cache");
  return cache.empty() ? cache : cache / name;
}

}  // namespace racehive
