// Puts assignments into the form that the runtime reads.
#pragma once

#include <span>

#include "agent/pacer.h"
#include "agent/runtime/control_file.h"
#include "proto/task.pb.h"

namespace racehive {

// Cuts an assignment down to what the tester allows. The hive has no say in this.
void Restrict(Steering steering, bool budgeted, Assignment& assignment);

// Earlier assignments come first when the plan is full.
PlanSize WritePlan(std::span<const Assignment> assignments, bool budgeted, uint64_t seed,
                   control::Plan& plan);

}  // namespace racehive
