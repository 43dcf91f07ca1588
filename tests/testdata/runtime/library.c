#include "race.h"

void run(void) { race(); }
