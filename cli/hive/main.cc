#include "cli/bundle/bundle.h"
#include "cli/doctor/doctor.h"
#include "cli/hive/commands.h"

int main(int argc, char** argv) {
  return racehive::RunCommand({{"serve", racehive::DeclareServe},
                               {"token", racehive::DeclareToken},
                               {"publish", racehive::DeclarePublish},
                               {"bundle", racehive::DeclareBundle},
                               {"doctor", racehive::DeclareDoctor},
                               {"report", racehive::DeclareReport},
                               {"admin", racehive::DeclareAdmin}},
                              argc, argv);
}
