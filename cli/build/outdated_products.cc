#include "cli/build/outdated_products.h"

#include <chrono>

#include "cli/build/products.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// To make and Ninja, a date of 0 means that the file is missing.
const fs::file_time_type kLongAgo =
    std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::seconds(2)));

}  // namespace

OutdatedProducts::OutdatedProducts(const std::set<fs::path>& folders) {
  for (const fs::path& file : FindProducts(folders)) {
    std::error_code error;  // What cannot be changed is not this build's.
    const fs::file_time_type date = fs::last_write_time(file, error);
    fs::last_write_time(file, kLongAgo, error);
    if (!error && date != kLongAgo) dates_[file] = date;
  }
}

OutdatedProducts::~OutdatedProducts() {
  std::error_code error;
  for (const auto& [file, date] : dates_) {
    if (fs::last_write_time(file, error) == kLongAgo) fs::last_write_time(file, date, error);
  }
}

}  // namespace racehive
