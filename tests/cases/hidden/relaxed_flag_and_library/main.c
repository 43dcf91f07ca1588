// The reader only ever comes after the writer, so they cannot collide, and a library call on each
// side might have ordered them.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

void trace(const char *event);

long limit;
atomic_int configured;

static void *configure(void *unused) {
  limit = 100; // RACE a
  atomic_store_explicit(&configured, 1, memory_order_relaxed);
  trace("configured");
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, configure, NULL);
  do usleep(1000);
  while (!atomic_load_explicit(&configured, memory_order_relaxed));
  trace("starting");
  long seen = limit; // RACE a
  pthread_join(thread, NULL);
  return seen == 100 ? 0 : 1;
}
