// Prebuilt. It calls `on_event` by name on two threads, and orders the calls where no hook sees it.
#include <pthread.h>

void on_event(void);

static void *work(void *unused) {
  on_event();
  return unused;
}

void library_run(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  on_event();
}
