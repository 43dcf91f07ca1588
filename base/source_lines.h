#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace racehive {

// Quotes source code for reports, and reads each file once. Thread-compatible.
class SourceLines {
 public:
  // Trimmed, cut to a length that fits a report, and valid UTF-8. Empty if there is no such line.
  std::string At(const std::filesystem::path& file, uint32_t line);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace racehive
