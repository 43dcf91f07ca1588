// Nothing orders calloc's clearing before the read through a relaxed pointer.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

_Atomic(int *) counters;
int seen;

static void *look(void *unused) {
  int *found;
  while (!(found = atomic_load_explicit(&counters, memory_order_relaxed))) sched_yield();
  seen = found[3];  // RACE a
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, look, NULL);
  int *fresh = calloc(4, sizeof(int));  // RACE a
  atomic_store_explicit(&counters, fresh, memory_order_relaxed);
  pthread_join(thread, NULL);
  return seen;
}
