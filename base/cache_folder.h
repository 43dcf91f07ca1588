#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace racehive {

// One of Racehive's folders in the user's cache. Empty if the user has none.
inline std::filesystem::path CacheFolder(std::string_view name) {
  const auto folder = [](const char* variable) {
    const char* const value = std::getenv(variable);
    return std::filesystem::path(value != nullptr && *value == '/' ? value : "");
  };
  if (const auto cache = folder("XDG_CACHE_HOME"); !cache.empty()) return cache / "racehive" / name;
  const auto home = folder("HOME");
  return home.empty() ? home : home / ".cache/racehive" / name;
}

}  // namespace racehive
