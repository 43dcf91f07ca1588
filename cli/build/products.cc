#include "cli/build/products.h"

#include <elf.h>

#include <fstream>
#include <string>

namespace racehive {
namespace {

namespace fs = std::filesystem;

bool IsProduct(const fs::path& file, fs::file_status status) {
  if (!fs::is_regular_file(status)) return false;
  // libtool's target is the .lo file, and not the objects that it stands for.
  if (file.extension() == ".o" || file.extension() == ".lo") return true;
  if ((status.permissions() & fs::perms::owner_exec) == fs::perms::none) return false;
  std::string magic(SELFMAG, '\0');
  std::ifstream(file).read(magic.data(), SELFMAG);
  return magic == ELFMAG;
}

// Leaves out nested `roots`, which get a walk of their own.
void AddProducts(const fs::path& folder, const std::set<fs::path>& roots,
                 std::set<fs::path>& products) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::file_status status = entry.symlink_status(error);
    if (fs::is_directory(status) && entry.path().filename() != ".git" && !roots.contains(entry)) {
      AddProducts(entry, roots, products);
    }
    if (IsProduct(entry, status)) products.insert(entry);
  }
}

}  // namespace

std::set<fs::path> FindProducts(const std::set<fs::path>& folders) {
  std::set<fs::path> products;
  for (const fs::path& folder : folders) AddProducts(folder, folders, products);
  return products;
}

}  // namespace racehive
