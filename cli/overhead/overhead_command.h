#pragma once

#include "cli/command.h"

namespace racehive {

Action DeclareOverhead(CLI::App& app);

}  // namespace racehive
