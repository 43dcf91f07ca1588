#include "agent/state_roots.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "base/user_folders.h"

namespace racehive {

namespace fs = std::filesystem;

bool StateRoot::Trusted() const {
  struct stat facts;
  return !exposed || (lstat(path.parent_path().c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) &&
                      facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

std::vector<StateRoot> StateRoots() {
  std::vector<StateRoot> roots;
  if (const fs::path own = UserFolder("XDG_STATE_HOME", ".local/state"); !own.empty())
    roots.push_back({own});
  const fs::path temporary = FolderNamedBy("TMPDIR");
  for (const fs::path& shared : {temporary.empty() ? "/tmp" : temporary, fs::path("/dev/shm")}) {
    roots.push_back({shared / ("racehive-" + std::to_string(geteuid())) / "state", true});
  }
  return roots;
}

}  // namespace racehive
