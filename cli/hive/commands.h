#pragma once

#include "cli/command.h"

namespace racehive {

Action DeclareServe(CLI::App& app);
Action DeclareToken(CLI::App& app);
Action DeclarePublish(CLI::App& app);
Action DeclareReport(CLI::App& app);
Action DeclareAdmin(CLI::App& app);

}  // namespace racehive
