#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "agent/sim/record.h"

namespace racehive::sim {

// Learns from runs which operations conflict, and makes seeds that aim at orders not yet seen.
// Its answers depend only on what it has been told, and in which order.
class Guide {
 public:
  void Learn(std::span<const Event> events, uint64_t steps);

  // The seed of the run with this number, from 1.
  uint64_t SeedFor(uint32_t number);

 private:
  struct Order {
    bool seen = false;
    uint32_t tries = 0;
  };

  // By the tags of the first site and of the second.
  std::map<std::pair<uint32_t, uint32_t>, Order> orders_;
  uint64_t longest_ = 0;
};

}  // namespace racehive::sim
