#pragma once

#include "cli/command.h"

namespace racehive {

Action DeclareCheck(CLI::App& app);

}  // namespace racehive
