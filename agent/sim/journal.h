// This process's record: what happened, in which order, and where in the code.
#pragma once

#include <cstdint>

#include "agent/runtime/unwinder.h"
#include "agent/sim/record.h"
#include "agent/sim/thread.h"

namespace racehive::sim::journal {

// Takes the next record of the run, also in the child of a fork. False outside `racehive sim`.
bool Open();
void AddModule(uintptr_t base, uint64_t id);

const Settings& settings();
Summary& summary();
bool IsScripted();

// Fills in the frames and the site. With `shallow`, only the innermost frame.
void Locate(runtime::Caller caller, bool shallow, Event& event);
// For a thread that a signal has interrupted. That place is chance, so it makes no site.
void Locate(const mcontext_t& machine, Event& event);

// The result stays valid until the next step.
Event& Add(const Event& event);
// Adds an event that counts as a step of the schedule.
Event& AddStep(const Event& event);
void AddSwitch(const Switch& made);

// Looks at what the thread's last write has stored.
void CompleteWrite(Thread& thread);

// False if the memory is not mapped.
bool CopySafely(void* to, uint64_t from, uint64_t size);

}  // namespace racehive::sim::journal
