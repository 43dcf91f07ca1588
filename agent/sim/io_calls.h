#pragma once

#include "agent/sim/thread.h"

namespace racehive::sim {

// A switch point before a transfer that cannot be cut short. Returns the errno of a fault, or zero.
int DrawTransferError(Thread& self, Call call, int descriptor, Kind kind);

}  // namespace racehive::sim
