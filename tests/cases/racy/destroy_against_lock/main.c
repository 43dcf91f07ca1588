// A mutex is destroyed on the guess that its last user has finished.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t lock;

static void *log_shutdown(void *unused) {
  if (pthread_mutex_trylock(&lock) == 0) // RACE a
    pthread_mutex_unlock(&lock); // RACE a
  return unused;
}

int main(void) {
  pthread_mutex_init(&lock, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, log_shutdown, NULL);
  usleep(5000);
  pthread_mutex_destroy(&lock); // RACE a
  pthread_join(thread, NULL);
}
