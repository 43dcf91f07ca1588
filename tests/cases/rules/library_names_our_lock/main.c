// The library is never given the lock. It knows its name.
#include <pthread.h>

pthread_mutex_t big_lock = PTHREAD_MUTEX_INITIALIZER;
int count;

void library_enter(void);
void library_leave(void);

static void *work(void *unused) {
  for (int i = 0; i < 100; i++) {
    library_enter();
    count++;
    library_leave();
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  for (int i = 0; i < 100; i++) {
    pthread_mutex_lock(&big_lock);
    count++;
    pthread_mutex_unlock(&big_lock);
  }
  pthread_join(thread, NULL);
  return count == 200 ? 0 : 1;
}
