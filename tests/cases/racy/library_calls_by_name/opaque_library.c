#include <pthread.h>

void on_event(void);

static pthread_t thread;

static void *work(void *unused) {
  on_event();
  return unused;
}

void library_start(void) { pthread_create(&thread, NULL, work, NULL); }

void library_stop(void) { pthread_join(thread, NULL); }
