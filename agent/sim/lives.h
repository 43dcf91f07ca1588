// Lets one thread wait until the kernel has ended another, without joining it.
#pragma once

#include "agent/sim/thread.h"

namespace racehive::sim {

void HoldLife(Thread& self);
// False if that takes too long: the thread may need a lock that a parked one holds.
bool AwaitDeath(Thread& ended);

}  // namespace racehive::sim
