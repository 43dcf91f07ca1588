// The size of a heap block that has just been allocated, or is about to be freed.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

// Finds out whether malloc_usable_size belongs to the allocator in use.
void LearnAllocator(Process& process);

// Where the size cannot be known, the block counts as its first byte.
uint64_t BlockSize(const void* block, bool from_new);

// The bytes whose life begins or ends with one of the events `kAllocated` to `kFreeNewBlock`.
uint64_t RenewedSize(abi::Sync event, const void* block, uint64_t size);

}  // namespace racehive::runtime
