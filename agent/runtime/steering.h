// Schedule steering: pauses threads where the plan says, and proves races by collision.
#pragma once

#include <cstdint>

#include "agent/runtime/control_file.h"

namespace racehive::runtime {

struct Arrival;
class Visit;

// Starts a trial's pauses. Needs the life's lock.
void TakePauses(const control::Plan& plan);

// Whether a thread may be paused at the site, or a paused one waits for it.
bool NeedsEveryHit(uint64_t site);

// Meets the threads that are paused at the same bytes, or else pauses if the plan says so.
// `earlier_arrivals` counts the site's hits in this trial.
void Steer(Arrival& arrival, uint32_t earlier_arrivals);

void PauseBeforeLock(Visit& visit, control::Frame call);

// For a thread that has a delayed pause.
void PauseBeforeRelease(Visit& visit);

}  // namespace racehive::runtime
