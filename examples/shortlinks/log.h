#pragma once

#include <cstdio>
#include <mutex>
#include <string>

inline void Log(const std::string& message) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::fprintf(stderr, "shortlinks: %s\n", message.c_str());
}
