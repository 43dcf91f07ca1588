#pragma once

#include "proto/evidence.pb.h"

namespace racehive {

// Whether every occurrence was ordered in a way that no schedule changes.
inline bool OnlyGuarded(const PairObservation& pair) {
  return pair.untracked() == 0 && pair.ordered() == 0 && pair.suspected() == 0 && pair.raced() == 0;
}

}  // namespace racehive
