// A compare-and-swap that fails is a read, so it does not conflict with a plain read.
#include <pthread.h>

int owner = 7;

static void *try_to_take(void *unused) {
  for (int i = 0; i < 100; i++) {
    int nobody = 0;
    __atomic_compare_exchange_n(&owner, &nobody, 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    __sync_bool_compare_and_swap(&owner, 0, 1);
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, try_to_take, NULL);
  int seen = owner;
  pthread_join(thread, NULL);
  return seen == 7 ? 0 : 1;
}
