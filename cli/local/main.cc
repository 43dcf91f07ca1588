#include "cli/command.h"
#include "cli/local/check_command.h"
#include "cli/local/run_command.h"
#include "cli/output/baseline_command.h"

int main(int argc, char** argv) {
  return racehive::RunCommand(
      {
          {"baseline", racehive::DeclareBaseline},
          {"check", racehive::DeclareCheck},
          {"run", racehive::DeclareRun},
      },
      argc, argv);
}
