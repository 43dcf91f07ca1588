#include "cli/hive/commands.h"

int main(int argc, char** argv) {
  return racehive::RunCommand({{"serve", racehive::DeclareServe},
                               {"token", racehive::DeclareToken},
                               {"publish", racehive::DeclarePublish},
                               {"report", racehive::DeclareReport},
                               {"admin", racehive::DeclareAdmin}},
                              argc, argv);
}
