// Touches 64 MiB from two threads, starts 10,000 more, and prints its peak memory in KiB.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "race.h"

enum { WORDS = 8 << 20 };
long *words;

static void *scatter(void *start) {
  for (long i = (long)start; i < WORDS; i += 62) words[i] = i;
  return NULL;
}

int main(void) {
  words = malloc(WORDS * sizeof *words);
  pthread_t thread;
  pthread_create(&thread, NULL, scatter, (void *)1);
  scatter(NULL);
  pthread_join(thread, NULL);
  for (int i = 0; i < 10000; i++) race();
  char line[128];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%d\n", atoi(line + 6));
  }
}
