// Gets the turn back from a thread that reaches no switch point.
#pragma once

#include <signal.h>

namespace racehive::sim {

// Interrupts a thread to see whether it spins. Debuggers pass it on in silence, and programs
// rarely use it.
inline constexpr int kSampleSignal = SIGURG;

// The body of a thread of our own, which ends with the program's last.
void* Watch(void*);

void HandleSample(int signal, siginfo_t* info, void* context);

}  // namespace racehive::sim
