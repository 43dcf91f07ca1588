#include "cli/build/compiler_names.h"

#include <cstdlib>
#include <regex>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/user_folders.h"
#include "static-analyzer/compile_command/users_gcc.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// Those for other targets are left alone.
std::set<std::string> InstalledCompilers(std::string_view path) {
  const std::regex compiler(
      R"((x86_64-(pc-|unknown-)?linux-gnu-|x86_64-(redhat|suse)-linux-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-?\d[\d.]*)?)");
  std::set<std::string> names;
  for (const std::string_view folder : absl::StrSplit(path, ':')) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      std::string name = entry.path().filename();
      if (std::regex_match(name, compiler)) names.insert(std::move(name));
    }
  }
  return names;
}

}  // namespace

absl::Status PutWrappersOnPath(const fs::path& scratch) {
  // Afterwards, GCC's names lead to the wrappers.
  RH_ASSIGN_OR_RETURN(const Gcc gcc, FindGcc());
  if (!gcc.folder.empty()) setenv(kGccVariable, gcc.folder.c_str(), /*overwrite=*/1);
  const char* const variable = std::getenv("PATH");
  const std::string path = variable != nullptr ? variable : "/usr/bin:/bin";
  const fs::path wrapper = layout::Executable("racehive-cc");
  // CMake and Meson remember where they found a compiler, so the links outlive this build.
  fs::path links = CacheFolder(absl::StrCat("compilers/", Fingerprint(wrapper.native())));
  if (links.empty() || !CreatePrivateFolder(links).ok()) links = scratch / "compilers";
  RH_RETURN_IF_ERROR(CreatePrivateFolder(links));
  for (const std::string& name : InstalledCompilers(path)) {
    std::error_code error;
    fs::create_symlink(wrapper, links / name, error);
    if (error && error != std::errc::file_exists) {
      return absl::ErrnoToStatus(error.value(), (links / name).native());
    }
  }
  setenv("PATH",
         absl::StrCat(layout::Executable("compilers").native(), ":", links.native(), ":", path)
             .c_str(),
         /*overwrite=*/1);
  return absl::OkStatus();
}

}  // namespace racehive
