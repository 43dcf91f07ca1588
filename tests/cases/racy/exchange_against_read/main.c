// A compare-and-swap that succeeds is a write, and races with a plain read.
#include <pthread.h>
#include <unistd.h>

int owner;

static void *take(void *unused) {
  int nobody = 0;
  __atomic_compare_exchange_n(&owner, &nobody, 1, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED); // RACE a
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, take, NULL);
  usleep(3000);
  int seen = owner; // RACE a
  pthread_join(thread, NULL);
  return seen > 1;
}
