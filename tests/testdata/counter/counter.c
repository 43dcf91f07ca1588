#include "counter.h"

static long hits;

void count_hit(void) { hits++; }

long read_hits(void) { return hits; }
