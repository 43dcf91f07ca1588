// With no main, any thread may call what is exported.
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long calls, guarded, configured;
struct handle { pthread_mutex_t lock; long inside, outside; };

__attribute__((constructor)) static void configure(void) { configured = 1; } // SAFE

long count(void) {
  pthread_mutex_lock(&lock);
  guarded += configured; // SAFE
  pthread_mutex_unlock(&lock);
  return calls++; // RACE a
}

void touch(struct handle *handle) {
  handle->outside++; // RACE b NAME handle::outside
}
