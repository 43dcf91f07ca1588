// Two threads update a total in the same phase, once. Everything else is ordered by the barrier.
#define _GNU_SOURCE
#include <pthread.h>

enum { THREADS = 4, PHASES = 40 };
pthread_barrier_t barrier;
long turns, total;

static void *work(void *argument) {
  long id = (long)argument;
  for (int phase = 0; phase < PHASES; phase++) {
    if (phase % THREADS == id) turns++;
    if (phase == 25 && id < 2) total += id; // RACE a
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return turns == PHASES ? 0 : 1;
}
