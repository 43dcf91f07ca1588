// Two threads visit many objects at random, inside callbacks of a prebuilt library. So the race is
// only suspected, and a pause seldom picks the object that the other thread is about to visit.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void opaque_call(void (*function)(void *), void *argument);

enum { kItems = 256, kVisits = 2000 };

struct item {
  long flags;
} items[kItems];

static void touch(void *seed) {
  items[rand_r(seed) % kItems].flags = 1;  // RACE a
}

static void look(void *seed) {
  if (items[rand_r(seed) % kItems].flags == 2) abort();  // RACE a
}

static void *work(void *function) {
  unsigned seed = function == (void *)touch ? getpid() : ~getpid();
  for (int i = 0; i < kVisits; ++i) {
    opaque_call(function, &seed);
    usleep(20);
  }
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void *)touch);
  work((void *)look);
  pthread_join(thread, NULL);
}
