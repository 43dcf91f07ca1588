// How one thread waits, within the budget, until another claims it.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"
#include "agent/runtime/visit.h"

namespace racehive::runtime {

inline bool IsWaiting(uint32_t state) { return state % Watch::kStages == Watch::kWaiting; }

// Null if the first `most` watches are all in use.
Watch* TakeWatch(uint32_t most);
void Free(Watch& watch);

// Shows a watch to other threads and waits. Returns whether one of them claimed it.
bool Wait(Visit& visit, Watch& watch, int64_t micros);

// Wakes the thread whose watch was seen in the state `waiting`, unless it has left or been claimed.
bool Claim(Watch& watch, uint32_t waiting, Handover* handover);

}  // namespace racehive::runtime
