// The overlay works through the C library. With these rules the kernel refuses a write that goes
// round it, as one by a static program would, instead of letting it reach a real file.
#pragma once

#include <filesystem>

#include "base/descriptor.h"

namespace racehive::sim {

// Devices, /proc and our standard streams stay writable too. Empty on a kernel without Landlock.
Descriptor AllowWritesOnlyUnder(const std::filesystem::path& folder);

// For good, and for every process that the thread starts.
void EnforceOnThisThread(const Descriptor& rules);

}  // namespace racehive::sim
