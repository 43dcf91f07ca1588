// If both workers read the count before either writes it, neither is the last.
// HARM hang
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

int working = 2;
sem_t all_done;

static void *work(void *delay) {
  usleep((long)delay);
  const int before = working;  // RACE a
  working = before - 1;        // RACE a
  if (before == 1) sem_post(&all_done);
  return NULL;
}

int main(void) {
  sem_init(&all_done, 0, 0);
  pthread_t early, late;
  pthread_create(&early, NULL, work, NULL);
  pthread_create(&late, NULL, work, (void *)10000);
  sem_wait(&all_done);
  pthread_join(early, NULL);
  pthread_join(late, NULL);
  return 0;
}
