#include "cli/command.h"
#include "cli/local/check_command.h"
#include "cli/local/run_command.h"
#include "cli/output/baseline_command.h"
#include "cli/overhead/overhead_command.h"

int main(int argc, char** argv) {
  return racehive::RunCommand(
      {
          {"baseline", racehive::DeclareBaseline},
          {"check", racehive::DeclareCheck},
          {"overhead", racehive::DeclareOverhead},
          {"run", racehive::DeclareRun},
      },
      argc, argv);
}
