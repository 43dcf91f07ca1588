#include <pthread.h>
#include <semaphore.h>

static pthread_t thread;
static sem_t *source, *target;

static void *pass_on(void *unused) {
  sem_wait(source);
  sem_post(target);
  return unused;
}

void relay_start(sem_t *from, sem_t *to) {
  source = from;
  target = to;
  pthread_create(&thread, NULL, pass_on, NULL);
}

void relay_stop(void) { pthread_join(thread, NULL); }
