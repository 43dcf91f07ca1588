// How many bytes a probe stands for.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <span>

#include "agent/runtime/abi.h"

namespace racehive::runtime {

// The buffers of a scattered access, and the most bytes that it touches in them all.
struct Buffers {
  std::span<const iovec> each;
  uint64_t bytes = 0;
};

Buffers BuffersOf(abi::Extent extent, const void* address, uint64_t size);

// Zero if there is no access after all. For a scattered access, these are of one buffer.
uint64_t SizeOf(abi::Extent extent, const void* address, uint64_t size);

}  // namespace racehive::runtime
