#pragma once

#include "cli/command.h"

namespace racehive {

// `racehive bundle`: one archive that makes a tester of whoever unpacks it.
Action DeclareBundle(CLI::App& app);

}  // namespace racehive
