// Turns return addresses into frames, which mean the same in every process.
#pragma once

#include <cstdint>

#include "agent/runtime/control_file.h"
#include "agent/runtime/unwinder.h"

namespace racehive::runtime {

// Zero for an address outside the instrumented modules.
control::Frame FrameOf(uintptr_t address);

// Saves the stack in the depot, as far as it lies in instrumented modules, and returns its name.
uint32_t SaveStack(Caller caller);

}  // namespace racehive::runtime
