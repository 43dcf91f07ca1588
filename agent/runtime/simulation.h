// Where the scheduler of `racehive sim` comes in. Only its preloaded library defines these, so in
// any other run they are null. They are called outside a `Visit`, and other threads run meanwhile.
#pragma once

#include <cstdint>

#include "agent/runtime/abi.h"

// `frame` is __builtin_frame_address(0) in the function that instrumented code called.
extern "C" {
#define RH_SEAM [[gnu::weak, gnu::visibility("default")]]
// An instrumented module is about to run its constructors. `base` is its ELF header.
RH_SEAM void __racehive_sim_module(uintptr_t base, uint64_t id);
RH_SEAM void __racehive_sim_probe(const racehive::abi::Site& site, const void* address,
                                  uint64_t size, const void* frame);
RH_SEAM void __racehive_sim_hook(racehive::abi::Sync event, const void* object, uint64_t size,
                                 const void* frame);
#undef RH_SEAM
}
