// One line runs under the lock but for one call, and the lock orders that one too by chance.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
long balance;

static void deposit(long amount, int take_lock) {
  if (take_lock) pthread_mutex_lock(&lock);
  balance += amount; // RACE a
  if (take_lock) pthread_mutex_unlock(&lock);
}

static void audit(void) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}

static void *teller(void *careless) {
  for (int i = 0; i < 30; i++) {
    audit();
    deposit(i, careless == NULL || i != 12);
    audit();
    usleep(200);
  }
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, teller, &thread);
  teller(NULL);
  pthread_join(thread, NULL);
}
