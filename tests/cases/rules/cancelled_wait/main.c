// A wait that is cancelled takes its mutex again before the clean-up handler runs.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
int waiters, jobs;

static void leave(void *unused) {
  waiters--;
  jobs = unused != NULL;
  pthread_mutex_unlock(&lock);
}

static void *serve(void *unused) {
  pthread_mutex_lock(&lock);
  waiters++;
  pthread_cleanup_push(leave, NULL);
  while (jobs < 100) pthread_cond_wait(&changed, &lock);
  pthread_cleanup_pop(1);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
  for (int seen = 0; !seen; usleep(200)) {
    pthread_mutex_lock(&lock);
    seen = waiters;
    jobs = 1;
    pthread_mutex_unlock(&lock);
  }
  pthread_cancel(thread);
  pthread_join(thread, NULL);
  return waiters;
}
