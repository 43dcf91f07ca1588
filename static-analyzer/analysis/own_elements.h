#pragma once

#include "static-analyzer/analysis/accesses.h"
#include "static-analyzer/analysis/counters.h"

namespace racehive::analysis {

// Clears `Behaviour::element` wherever two threads could get the same ticket after all.
void KeepOnlyOwnElements(const Counters& counters, Accesses& accesses);

}  // namespace racehive::analysis
