// Who runs next, and what happens when nobody can.
#pragma once

#include "agent/sim/thread.h"

namespace racehive::sim {

void StartChoosing();
void NoteThread(Thread& thread);
// The thread does its pending operation.
void NoteStep(Thread& thread);

// `current` has reached a switch point, or has ended. This may advance the clock, wait for the
// world outside, or end the run.
Thread& ChooseNext(Thread& current, bool blocked);

}  // namespace racehive::sim
