#include "cli/build/outdated_products.h"

#include <elf.h>

#include <chrono>
#include <fstream>
#include <string>

namespace racehive {
namespace {

namespace fs = std::filesystem;

// To make and Ninja, a date of 0 means that the file is missing.
const fs::file_time_type kLongAgo =
    std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::seconds(2)));

bool IsProduct(const fs::path& file, fs::file_status status) {
  if (!fs::is_regular_file(status)) return false;
  // libtool's target is the .lo file, and not the objects that it stands for.
  if (file.extension() == ".o" || file.extension() == ".lo") return true;
  if ((status.permissions() & fs::perms::owner_exec) == fs::perms::none) return false;
  std::string magic(SELFMAG, '\0');
  std::ifstream(file).read(magic.data(), SELFMAG);
  return magic == ELFMAG;
}

}  // namespace

OutdatedProducts::OutdatedProducts(const std::set<fs::path>& folders) {
  fs::path searched;
  for (const fs::path& folder : folders) {  // A folder sorts just before its subfolders.
    if (!searched.empty() && folder.native().starts_with((searched / "").native())) continue;
    Outdate(folder);
    searched = folder;
  }
}

void OutdatedProducts::Outdate(const fs::path& folder) {
  // What cannot be read or changed is not this build's.
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::file_status status = entry.symlink_status(error);
    if (fs::is_directory(status) && entry.path().filename() != ".git") Outdate(entry);
    if (!IsProduct(entry, status)) continue;
    const fs::file_time_type date = entry.last_write_time(error);
    fs::last_write_time(entry, kLongAgo, error);
    if (!error && date != kLongAgo) dates_[entry] = date;
  }
}

OutdatedProducts::~OutdatedProducts() {
  std::error_code error;
  for (const auto& [file, date] : dates_) {
    if (fs::last_write_time(file, error) == kLongAgo) fs::last_write_time(file, date, error);
  }
}

}  // namespace racehive
