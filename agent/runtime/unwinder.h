// Walks a stack by the .eh_frame of the modules on it. The usual unwinder is not in libc, takes
// the loader's lock and needs kilobytes of stack.
#pragma once

#include <cstdint>

#include "agent/runtime/system.h"

namespace racehive::runtime {

// The registers of a function that is in a call.
struct Caller {
  uintptr_t return_address;
  uintptr_t stack_pointer;
  uintptr_t frame_pointer;
};

// `frame` is __builtin_frame_address(0) in the function that was called.
inline Caller CallerOf(const void* frame) {
  const auto* words = static_cast<const uintptr_t*>(frame);
  return {words[1], reinterpret_cast<uintptr_t>(words + 2), words[0]};
}

// How to get from a function to its caller, at one return address.
struct UnwindRule {
  enum Base : uint32_t { kEnd, kStackPointer, kFramePointer };

  // The caller's stack pointer is `frame_words` above this register.
  Base base : 2;
  // How far below that the caller's frame pointer is saved. Zero if it is not.
  uint32_t saved_words : 6;
  uint32_t frame_words : 18;
};

// Rules by frame, each packed with its key into one word.
struct UnwindCache {
  Loose<uint64_t> entries[2039];
};

// `unwind_index` is the module's .eh_frame_hdr. A rule that cannot be expressed ends the walk.
UnwindRule FindUnwindRule(const uint8_t* unwind_index, uintptr_t return_address);

// False at the end of the stack.
bool Unwind(UnwindRule rule, Caller& caller);

}  // namespace racehive::runtime
