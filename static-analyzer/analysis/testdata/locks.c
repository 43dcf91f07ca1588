#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
long tried, failed, wrapped, sometimes, dropped, retaken, deep, indirect, either, read_locked, read_only;
int wanted;

// Too long to inline, so that its summary is what counts.
#define PAD(n) for (volatile int i = 0; i < n; i++) for (volatile int j = 0; j < n; j++) srand(i * j + rand() % (i + 2) + rand() / (j + 3) + rand())
#define BULK PAD(1); PAD(2); PAD(3); PAD(4); PAD(5); PAD(6)

static int try_take(pthread_mutex_t *m) {
  BULK;
  if (pthread_mutex_trylock(m) != 0) return 0;
  return 1;
}
static void give_up(pthread_mutex_t *m) { BULK; pthread_mutex_unlock(m); }
static void pause_outside(pthread_mutex_t *m) { give_up(m); pthread_mutex_lock(m); }
static void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  deep++; // SAFE
}

static const struct { int (*enter)(pthread_mutex_t *), (*leave)(pthread_mutex_t *); } methods = {
    pthread_mutex_lock, pthread_mutex_unlock};
static int (*volatile enter)(pthread_mutex_t *), (*volatile leave)(pthread_mutex_t *);

static void *work(void *arg) {
  if (pthread_mutex_trylock(&one) == 0) {
    tried++; // SAFE
    pthread_mutex_unlock(&one);
  } else {
    failed++; // RACE a
  }
  if (try_take(&one)) {
    wrapped++; // SAFE
    pause_outside(&one);
    retaken++; // SAFE
    descend(3);
    give_up(&one);
    dropped++; // RACE b
  }
  if (wanted) pthread_mutex_lock(&one);
  sometimes++; // RACE c
  if (wanted) pthread_mutex_unlock(&one);

  enter(&other);
  indirect++; // SAFE
  leave(&other);

  pthread_mutex_t *chosen = arg ? &one : &other;
  pthread_mutex_lock(chosen);
  either++; // RACE d
  pthread_mutex_unlock(chosen);

  pthread_rwlock_rdlock(&table);
  read_locked += // RACE e
      read_only; // SAFE
  pthread_rwlock_unlock(&table);
  pthread_rwlock_wrlock(&table);
  read_only++; // SAFE
  pthread_rwlock_unlock(&table);
  return arg;
}

int main(int argc, char **argv) {
  pthread_t a, b;
  wanted = argc > 1; // SAFE
  enter = methods.enter, leave = methods.leave;
  pthread_create(&a, NULL, work, argv);
  pthread_create(&b, NULL, work, NULL);
  pthread_join(a, NULL);
  pthread_join(b, NULL);
  return (int)failed; // SAFE
}
