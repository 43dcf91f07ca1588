#pragma once

#include "cli/command.h"

namespace racehive {

// `racehive doctor`: tries each thing that the other commands rely on.
Action DeclareDoctor(CLI::App& app);

}  // namespace racehive
