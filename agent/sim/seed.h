// A seed alone decides a schedule. So whatever exploration has learnt from earlier runs, and wants
// the next one to use, travels in the seed's upper bits.
#pragma once

#include <cstdint>

namespace racehive::sim {

struct Seed {
  // The bits of a site that a seed holds. Never zero.
  static constexpr uint32_t Tag(uint32_t site) { return site % 0x3fff + 1; }

  static constexpr Seed Unpack(uint64_t bits) {
    return {.number = static_cast<uint32_t>(bits & 0xffffff),
            .length_log = static_cast<uint32_t>(bits >> 24 & 0x1f),
            .first = static_cast<uint32_t>(bits >> 29 & 0x3fff),
            .second = static_cast<uint32_t>(bits >> 43 & 0x3fff)};
  }
  constexpr uint64_t Pack() const {
    return number | uint64_t{length_log} << 24 | uint64_t{first} << 29 | uint64_t{second} << 43;
  }

  enum class Strategy { kPartialOrder, kDelay, kPct, kRandomWalk, kDirected };

  constexpr Strategy strategy() const {
    using enum Strategy;
    constexpr Strategy kTurns[] = {kPct, kPartialOrder, kDelay, kRandomWalk, kDelay};
    return first != 0 ? kDirected : kTurns[number % 5];
  }

  uint32_t number = 0;
  // A run is expected to take about two to this power steps. Zero: unknown.
  uint32_t length_log = 0;
  // Tags of two sites: an operation at `second` should come straight after one at `first`.
  uint32_t first = 0;
  uint32_t second = 0;
};

inline constexpr uint32_t kMostSeeds = 0xffffff;

}  // namespace racehive::sim
