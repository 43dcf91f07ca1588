#pragma once

#include <cstdint>

#include "base/fingerprint.h"

namespace racehive::sim {

// Gives the same numbers in every release, so that a seed keeps its meaning.
class Random {
 public:
  constexpr Random() = default;
  constexpr explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() { return Mix(state_ += 0x9e3779b97f4a7c15); }
  uint64_t Below(uint64_t limit) { return Next() % limit; }
  bool OneIn(uint64_t chances) { return Below(chances) == 0; }

 private:
  uint64_t state_ = 0;
};

}  // namespace racehive::sim
