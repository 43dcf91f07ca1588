// Context inference and happens-before detection.
#pragma once

#include "agent/runtime/arrival.h"

namespace racehive::runtime {

// Compares an access with the earlier ones to the same bytes, reports each pair, and records it.
void Detect(Arrival& arrival);

}  // namespace racehive::runtime
