#include "agent/state_roots.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace racehive {
namespace {

namespace fs = std::filesystem;

fs::path FolderNamedBy(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

}  // namespace

bool StateRoot::Trusted() const {
  struct stat facts;
  return !exposed || (lstat(path.parent_path().c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) &&
                      facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

std::vector<StateRoot> StateRoots() {
  std::vector<StateRoot> roots;
  if (const fs::path state = FolderNamedBy("XDG_STATE_HOME"); !state.empty()) {
    roots.push_back({state / "racehive"});
  } else if (const fs::path home = FolderNamedBy("HOME"); !home.empty()) {
    roots.push_back({home / ".local/state/racehive"});
  }
  const fs::path temporary = FolderNamedBy("TMPDIR");
  for (const fs::path& shared : {temporary.empty() ? "/tmp" : temporary, fs::path("/dev/shm")}) {
    roots.push_back({shared / ("racehive-" + std::to_string(geteuid())) / "state", true});
  }
  return roots;
}

}  // namespace racehive
