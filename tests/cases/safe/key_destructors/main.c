// A key's destructor runs after the thread's function, and before the join returns.
#include <pthread.h>
#include <stdlib.h>

pthread_key_t key;
long totals[2];

static void flush(void *slot) { *(long *)slot += 10; }

static void *work(void *slot) {
  pthread_setspecific(key, slot);
  *(long *)slot = 1;
  if (slot == &totals[0]) pthread_exit(NULL);
  return NULL;
}

int main(void) {
  pthread_key_create(&key, flush);
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, &totals[i]);
  for (int i = 0; i < 2; i++) {
    pthread_join(threads[i], NULL);
    if (totals[i] != 11) return 1;
  }
}
