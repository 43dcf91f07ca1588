// When two accesses to the same bytes may race, and how likely they are to.
#pragma once

#include <cstdint>

#include "static-analyzer/analysis/accesses.h"

namespace racehive::analysis {

// The first reason why a pair is safe. Later ones come closer to a race.
enum class Outcome : uint8_t {
  kNoConflict,
  kNotConcurrent,
  kOwnElement,
  kUnpublished,
  kInitialisedOnce,
  kLocked,
  kMayRace
};

// `safely_published`: any thread that gets a pointer to the object is ordered after its
// publication.
Outcome Judge(const Behaviour& a, const Behaviour& b, bool safely_published);

// What lowers the rank of a pair that may race. These are bits.
enum Doubt : uint16_t {
  kSimilarLocks = 1 << 0,
  kBeforePublication = 1 << 1,
  kAtStartOrEndOfLife = 1 << 2,
  kAtExit = 1 << 3,
  kAfterAJoin = 1 << 4,
  kOnlyInCallbacks = 1 << 5,
  kInsideLibrary = 1 << 6,
  kAgainstAtomic = 1 << 7,
  kBeforeCallbacks = 1 << 8,
  // These are about whether the two touch the same bytes at all.
  kManyObjects = 1 << 9,
  kManyElements = 1 << 10,
  kUnknownPointer = 1 << 11,
  kDifferentTypes = 1 << 12,
};

struct Likelihood {
  // From 0 to 1.
  float score = 0;
  uint16_t doubts = 0;
};

// `doubts` are those that the memory raises.
Likelihood Weigh(const Behaviour& a, const Behaviour& b, uint16_t doubts);

// The doubts in words.
std::vector<std::string> DescribeDoubts(uint16_t doubts);

}  // namespace racehive::analysis
