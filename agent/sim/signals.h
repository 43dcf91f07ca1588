// A signal from one of the program's threads is raised by its target, in that one's own turn.
#pragma once

#include <signal.h>

#include <cstdint>

#include "agent/sim/thread.h"

namespace racehive::sim {

uint64_t BlockedSignals();
inline bool HasSignals(const Thread& thread) {
  return (thread.queued_signals & ~thread.blocked_signals) != 0;
}

void QueueForProcess(int signal);
// Runs the handlers, and acts on a cancellation. Returns whether a wait ends with EINTR.
bool DeliverQueued(Thread& self, Interruption interruption);

void InstallHandlers();
[[noreturn]] void DieOf(int number);

// Replaces the thread's mask for a while, as ppoll does. Null leaves it.
class TemporaryMask {
 public:
  TemporaryMask(Thread& self, const sigset_t* mask);
  TemporaryMask(const TemporaryMask&) = delete;
  TemporaryMask& operator=(const TemporaryMask&) = delete;
  ~TemporaryMask();

 private:
  Thread& self_;
  uint64_t saved_;
};

}  // namespace racehive::sim
