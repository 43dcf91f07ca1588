#include "cli/command.h"
#include "cli/local/check_command.h"
#include "cli/local/run_command.h"

int main(int argc, char** argv) {
  return racehive::RunCommand(
      {
          {"check", racehive::DeclareCheck},
          {"run", racehive::DeclareRun},
      },
      argc, argv);
}
