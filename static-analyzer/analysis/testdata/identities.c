// One statement may make many locks, and a handle may be another thread's.
#include <alloca.h>
#include <pthread.h>

static long under_own, unjoined;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t next_to_join;

static void *count(void *mutex) {
  pthread_mutex_lock(mutex);
  under_own++; // RACE a
  pthread_mutex_unlock(mutex);
  return 0;
}
static void *slow(void *arg) { unjoined = 1; return arg; } // RACE b
static void *quick(void *arg) {
  pthread_mutex_lock(&lock);
  next_to_join = pthread_self();
  pthread_mutex_unlock(&lock);
  return arg;
}

int main(void) {
  pthread_t thread;
  pthread_create(&next_to_join, 0, slow, 0);
  pthread_create(&thread, 0, quick, 0);
  pthread_mutex_lock(&lock);
  pthread_t chosen = next_to_join;
  pthread_mutex_unlock(&lock);
  pthread_join(chosen, 0);
  unjoined = 2; // RACE b

  for (int i = 0; i < 2; i++) {
    pthread_mutex_t *mutex = alloca(sizeof *mutex);
    pthread_mutex_init(mutex, 0);
    pthread_create(&thread, 0, count, mutex);
  }
  pthread_exit(0);
}
