#pragma once

#include <algorithm>

namespace racehive::analysis {

template <typename Items>
void SortWithoutRepeats(Items& items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
}

}  // namespace racehive::analysis
