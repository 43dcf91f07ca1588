// The race that each program here runs, in a place that is hard on the runtime.
#include <pthread.h>
#include <stddef.h>

static long tickets;

static void *sell(void *unused) {
  tickets++;
  return unused;
}

static void race(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, sell, NULL);
  sell(NULL);
  pthread_join(thread, NULL);
}
