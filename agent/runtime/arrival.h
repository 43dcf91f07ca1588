#pragma once

#include <cstdint>

#include "agent/runtime/process.h"
#include "agent/runtime/stacks.h"
#include "agent/runtime/visit.h"

namespace racehive::runtime {

// A thread at a probe.
struct Arrival {
  // Stacks are dear, so a hot site saves one only when a report needs it.
  void NeedStack() {
    if (access.record.has_stack) return;
    visit.MarkRare();
    access.record.stack = SaveStack(caller);
    access.record.has_stack = true;
  }

  Visit& visit;
  const abi::Site& site;
  Caller caller;
  Access access;
};

inline bool Conflict(abi::Mode a, abi::Mode b) {
  using enum abi::Mode;
  const auto atomic = [](abi::Mode mode) { return mode == kAtomicRead || mode == kAtomicWrite; };
  return !(Reads(a) && Reads(b)) && !(atomic(a) && atomic(b));
}

}  // namespace racehive::runtime
