// Detached threads, one after another, get the same stack and the same thread-local storage.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

_Thread_local long scratch;
_Atomic(long *) last_used;
atomic_int finished;

static void use(long *slot) {
  *slot += 1;
  atomic_store_explicit(&last_used, slot, memory_order_relaxed);
}

static void *work(void *unused) {
  long local = 0;
  use(&scratch);
  use(&local);
  atomic_fetch_add_explicit(&finished, 1, memory_order_relaxed);
  return unused;
}

int main(void) {
  long own = 0;
  use(&own);
  for (int i = 1; i <= 8; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_detach(thread);
    while (atomic_load_explicit(&finished, memory_order_relaxed) < i) usleep(100);
    usleep(500);
  }
}
