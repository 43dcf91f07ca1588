// How many bytes a probe stands for.
#pragma once

#include <cstdint>

#include "agent/runtime/abi.h"

namespace racehive::runtime {

// Zero if there is no access after all.
uint64_t SizeOf(abi::Extent extent, const void* address, uint64_t size);

}  // namespace racehive::runtime
