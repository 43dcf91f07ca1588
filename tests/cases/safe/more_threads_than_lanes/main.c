// Eighty threads pass a value along a chain of semaphores.
#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 80 };
sem_t turns[THREADS + 1];
long baton;

static void *run(void *turn) {
  sem_wait(turn);
  baton++;
  sem_post((sem_t *)turn + 1);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  for (int i = 0; i <= THREADS; i++) sem_init(&turns[i], 0, 0);
  for (int i = THREADS; i-- > 0;) pthread_create(&threads[i], NULL, run, &turns[i]);
  sem_post(&turns[0]);
  sem_wait(&turns[THREADS]);
  long laps = baton;
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return laps == THREADS ? 0 : 1;
}
