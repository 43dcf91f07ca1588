// Detached threads, one after another, get the same stack and the same thread-local storage.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

_Thread_local long scratch;
// The analysis cannot tell that each thread keeps to its own entry.
long *volatile slots[9];
atomic_int finished;

static void use(void *thread, long *slot) {
  slots[(long)thread] = slot;
  *slots[(long)thread] += 1;
}

static void *work(void *thread) {
  long local = 0;
  use(thread, &scratch);
  use(thread, &local);
  atomic_fetch_add_explicit(&finished, 1, memory_order_relaxed);
  return NULL;
}

int main(void) {
  for (long i = 1; i <= 8; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)i);
    pthread_detach(thread);
    while (atomic_load_explicit(&finished, memory_order_relaxed) < i) usleep(100);
    usleep(500);
  }
}
