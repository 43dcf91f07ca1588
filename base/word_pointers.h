#pragma once

#include <string>
#include <vector>

namespace racehive {

// The null-terminated list that exec and posix_spawn take. `words` must outlive it.
inline std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace racehive
