// Finds the agent's control file, and takes a place in it.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

// The state of a process that has no other started module. Null if there is no agent, or if its
// file is not one to trust.
Process* OpenProcess();

// These need the life's lock.

// Claims a slot and shows every module in it. False if none is free.
bool ClaimSlot(Process& process);

// Shows a module in the slot, and maps its flags there.
void ShowModule(Process& process, uint32_t index);

}  // namespace racehive::runtime
