#pragma once

#include <cstdint>

#include "agent/sim/thread.h"

namespace racehive::sim {

// Decides whether a fault that was asked for happens at this call. Zero if not, and otherwise a
// random number. Each thread has its own sequence, so its faults stay when the schedule is shrunk.
uint64_t DrawFault(Thread& self, Fault fault);

// Records a fault at the place of the operation just awaited.
void NoteFault(const Thread& self, Fault fault, int64_t value);

}  // namespace racehive::sim
