// The size of a heap block that is about to be freed.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

// Finds out whether malloc_usable_size belongs to the allocator in use.
void LearnAllocator(Process& process);

// Where the size cannot be known, the block counts as its first byte.
uint64_t BlockSize(const void* block, bool from_new);

}  // namespace racehive::runtime
