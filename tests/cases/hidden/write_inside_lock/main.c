// The write is under a lock that the reader takes and drops before its unlocked read. Pausing at the
// write would only keep the reader out.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
long generation, lookups;

static void *reload(void *unused) {
  pthread_mutex_lock(&lock);
  generation++; // RACE a
  pthread_mutex_unlock(&lock);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, reload, NULL);
  usleep(20000);
  pthread_mutex_lock(&lock);
  lookups++;
  pthread_mutex_unlock(&lock);
  long seen = generation; // RACE a
  pthread_join(thread, NULL);
  return seen >= 0 ? 0 : 1;
}
