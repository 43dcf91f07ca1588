// A formatted write reaches a pipe with no flush, and its reader may rely on what came before.
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

int ends[2];
int first, second;

static void *announce(void *stream) {
  first = 1;
  dprintf(ends[1], "%d", 1);
  second = 1;
  fprintf(stream, "%d", 2);
  return NULL;
}

int main(void) {
  if (pipe(ends) != 0) return 1;
  FILE *stream = fdopen(ends[1], "w");
  setvbuf(stream, NULL, _IONBF, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, announce, stream);
  char digit;
  if (read(ends[0], &digit, 1) == 1) first++;
  if (read(ends[0], &digit, 1) == 1) second++;
  pthread_join(thread, NULL);
  return first + second == 4 ? 0 : 1;
}
