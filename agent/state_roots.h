// Where agents may keep their files. `racehive` itself uses this, so it links no library.
#pragma once

#include <filesystem>
#include <vector>

namespace racehive {

struct StateRoot {
  std::filesystem::path path;
  // Others could have made it first.
  bool exposed = false;

  bool Trusted() const;
};

// Best first.
std::vector<StateRoot> StateRoots();

}  // namespace racehive
