// Checks the objects that the program has confined to one thread.
#pragma once

#include <cstdint>

namespace racehive::runtime {

struct Arrival;

// Reports the access if its thread does not own the bytes. Only for a process with a `confinement`.
void CheckOwner(Arrival& arrival);

// Ends any confinement of the bytes.
void Disown(uintptr_t address, uint64_t size);

}  // namespace racehive::runtime
