#include <signal.h>

#include "race.h"

int main(void) {
  race();
  raise(SIGKILL);
}
