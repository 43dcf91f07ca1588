// The windows in which happens-before is tracked. Any chain that orders two accesses lies between
// them in time, so a window needs nothing from before it opened.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

inline uint32_t CurrentWindow() { return TheLife().tracking.window.load(); }
inline bool IsOpen(uint32_t window) { return window % 2 == 1; }

// A window that lost an event proves nothing, so another takes its place.
inline void LoseEvent() { TheLife().tracking.window.fetch_add(2); }

void OpenWindow();
void CloseWindow();

}  // namespace racehive::runtime
