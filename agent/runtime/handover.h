// Puts the two threads of a collision in order. The loser is held until the winner's next probe or
// hook. In a harm trial the winner then waits in turn, so that the loser meets what it left.
#pragma once

#include "agent/runtime/process.h"

namespace racehive::runtime {

Handover& BeginHandover(bool forced, abi::Mode winner_mode);

void Win(Thread& thread, Handover& handover);
void Lose(Handover& handover);

// Whether a hook of the winner shows that its access is behind it.
bool ShowsProgress(const Thread& winner, abi::Sync event);
void MoveOn(Thread& winner);

}  // namespace racehive::runtime
