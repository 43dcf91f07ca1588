// What the scheduler does not control: other processes, threads that the C library started, and
// threads that have blocked in the kernel.
#pragma once

#include <cstdint>

#include "agent/sim/thread.h"

namespace racehive::sim {

// The process has a peer that is not one of its threads.
void NoteOutsider();
// It has a socket that a client outside could connect to.
void NoteListener();
bool HasOutsiders();

// Whether a blocked thread waits for something that may come from outside. With `hurried`, the run
// could also go on by itself, and so mere possibilities do not count.
bool AwaitsOutside(bool hurried);
// How long to wait, when no thread can run, before that is called the end.
int64_t PatienceMicros();

bool IsAnyAway();
// Whether a thread whose turn was taken has reached a switch point. If its call has returned, this
// waits for it, so that the schedule does not depend on how soon it gets a processor.
bool HasComeBack(const Thread& thread);

// What the kernel says of a thread that sleeps in a system call.
struct KernelWait {
  uint64_t number;
  uint64_t first_argument;
  uintptr_t stack;
  uintptr_t code;
};
bool IsAsleep(const Thread& thread, KernelWait& wait);

}  // namespace racehive::sim
