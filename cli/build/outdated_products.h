#pragma once

#include <filesystem>
#include <map>
#include <set>

namespace racehive {

// Makes a build system compile again what it has already built, whichever system it is and whatever
// it calls its targets, by giving the objects and programs under some folders the oldest possible
// date. Nothing is removed, so a prebuilt file with no rule is safe. Files that have not been
// rebuilt get their dates back on destruction.
class OutdatedProducts {
 public:
  explicit OutdatedProducts(const std::set<std::filesystem::path>& folders);
  OutdatedProducts(const OutdatedProducts&) = delete;
  OutdatedProducts& operator=(const OutdatedProducts&) = delete;
  ~OutdatedProducts();

 private:
  std::map<std::filesystem::path, std::filesystem::file_time_type> dates_;
};

}  // namespace racehive
