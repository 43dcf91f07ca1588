// Writes what a process has seen to its slot, leaving out repeats.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

void Report(const control::Event& event);

// Two threads touched the same bytes. Returns how often that has happened with this outcome.
uint32_t ReportPair(control::EventKind outcome, const Record& first, const Record& second);

// The sizes are of the bytes that each side is known to have touched.
void ReportRace(control::Proof proof, const Record& first, uint64_t first_size,
                const Record& second, uint64_t second_size);

// Counts the pair, and reports the race.
void ReportCollision(const Record& paused, uint64_t paused_size, const Record& arriver,
                     uint64_t arriver_size);

}  // namespace racehive::runtime
