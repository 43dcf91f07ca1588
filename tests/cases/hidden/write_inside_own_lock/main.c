// The write is under a spin lock of the program's own, which the reader takes and drops before its
// unlocked read.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

int lock;
long generation, lookups;

static void *reload(void *unused) {
  while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) sched_yield();
  generation++; // RACE a
  __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, reload, NULL);
  usleep(20000);
  while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) sched_yield();
  lookups++;
  __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  long seen = generation; // RACE a
  pthread_join(thread, NULL);
  return seen >= 0 ? 0 : 1;
}
