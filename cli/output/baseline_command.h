#pragma once

#include "cli/command.h"

namespace racehive {

// `racehive baseline update`.
Action DeclareBaseline(CLI::App& app);

}  // namespace racehive
