#include <pthread.h>
#include <stddef.h>

void pool_submit(void (*task)(void *), void *argument);
void registry_put(void *object);
void *registry_get(void);
void library_wait(void);

struct job { long progress; };
static pthread_mutex_t lent = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static long registered, under_lent, under_own, before, by_name;

static void task(void *argument) {
  ((struct job *)argument)->progress++; // RACE a NAME job::progress
  *(long *)registry_get() = before; // RACE b
  pthread_mutex_lock(&lent);
  library_wait();
  under_lent++; // RACE c
  pthread_mutex_unlock(&lent);
  pthread_mutex_lock(&own);
  library_wait();
  under_own++; // SAFE
  pthread_mutex_unlock(&own);
}

void on_event(void) { by_name++; } // RACE d

int main(void) {
  static struct job job;
  before = 1; // SAFE
  registry_put(&registered);
  registry_put(&lent);
  pool_submit(task, &job);
  job.progress = 0; // RACE a
  return (int)registered; // RACE b
}
