// The life cycle of threads. Nothing runs when a thread ends: its state stays until it is joined,
// until a new thread takes over its control block, or until a sweep finds it gone.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* current_thread;

// Null if this copy of the runtime has not met the thread, or not since a fork.
inline Thread* KnownThread() {
  Thread* thread = current_thread;
  return thread != nullptr && thread->pointer == ThreadPointer() ? thread : nullptr;
}

// Null if there are too many.
Thread* MeetThread();

// Orders everything that an ended thread did before the joiner's present.
void Join(Thread& joiner, uintptr_t ended);

}  // namespace racehive::runtime
