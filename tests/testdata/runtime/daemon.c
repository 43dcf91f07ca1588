// Races in a grandchild that has left its session, closed every descriptor and dropped its rights.
#define _GNU_SOURCE
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "race.h"

int main(void) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (fork() == 0) {
    if (daemon(0, 0) != 0 || (getuid() == 0 && setuid(65534) != 0)) return 1;
    closefrom(0);
    race();
    _exit(0);
  }
  while (wait(NULL) > 0) {
  }
}
