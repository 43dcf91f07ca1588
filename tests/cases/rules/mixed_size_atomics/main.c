// A release of one half of a word is acquired by a load of the whole, as in a ticket lock.
#include <pthread.h>
#include <sched.h>
#include <stdint.h>

union {
  uint64_t whole;
  uint32_t halves[2];
} state;
int parcel;

static void *deliver(void *unused) {
  parcel = 1;
  __atomic_store_n(&state.halves[1], 1, __ATOMIC_RELEASE);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, deliver, NULL);
  while (__atomic_load_n(&state.whole, __ATOMIC_ACQUIRE) == 0) sched_yield();
  parcel--;
  pthread_join(thread, NULL);
  return parcel;
}
