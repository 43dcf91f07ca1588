#pragma once

namespace racehive::sim {

// Puts the process under the scheduler, once its journal is open.
void StartProcess();

}  // namespace racehive::sim
