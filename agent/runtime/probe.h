#pragma once

#include "agent/runtime/process.h"

namespace racehive::runtime {

// For a site that has no probe: gives it its `index`, and reports it as reached. False if there is
// no room for another site.
bool NoteSite(abi::Site& site, const Thread& thread);

}  // namespace racehive::runtime
