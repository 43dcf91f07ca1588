// What a thread selects by a number that only it can have is its own.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct worker { long steps, history[8], seen; };
static struct worker workers[64];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t readers = PTHREAD_RWLOCK_INITIALIZER;
static int next_id, unlocked, read_locked, recycled, other_id, reset;
static unsigned char narrow;
static atomic_long next_job;
static long *results, by_unlocked[64], by_read_locked[64], by_recycled[64], by_two[64];
static long by_narrow[256], by_either[64], shifted[65], by_own[64], by_reset[64], halves[64];

#define LOCKED(statement) pthread_mutex_lock(&lock); statement; pthread_mutex_unlock(&lock)

static void step(int id, int slot) {
  workers[id].steps++; // SAFE
  workers[id].history[slot] = 1; // SAFE
  workers[id].seen = 1; // RACE a
}
static void either(int id) { by_either[id]++; } // RACE b
static void (*volatile call)(int, int) = step;

static void *work(void *arg) {
  LOCKED(int id = next_id; next_id++);
  call(id, rand() % 8);
  srand(workers[rand() % 64].seen); // RACE a
  either(id);
  either(0);
  shifted[id] = 1; // RACE c
  (shifted + 1)[id] = 1; // RACE c
  halves[id] = 1; // RACE d
  ((int *)halves)[id] = 1; // RACE d
  for (long job; (job = atomic_fetch_add(&next_job, 1)) < 100;) results[job] = job; // SAFE

  int first = unlocked++;
  by_unlocked[first] = 1; // RACE e
  pthread_rwlock_rdlock(&readers);
  int second = read_locked++;
  pthread_rwlock_unlock(&readers);
  by_read_locked[second] = 1; // RACE f
  LOCKED(int third = recycled++);
  by_recycled[third] = 1; // RACE g
  LOCKED(recycled--);
  LOCKED(int fourth = other_id++);
  by_two[id] = 1; // RACE h
  by_two[fourth] = 1; // RACE h
  LOCKED(int fifth = narrow++);
  by_narrow[fifth] = 1; // RACE i
  int *own = calloc(1, sizeof(int));
  by_own[(*own)++] = 1; // RACE j
  return arg;
}

static void *late(void *arg) {
  LOCKED(int id = reset++);
  by_reset[id] = 1; // RACE k
  return arg;
}

static void keep_a_ticket(void) {
  int id = reset++;
  reset = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, late, NULL);
  by_reset[id] = 2; // RACE k
  pthread_join(thread, NULL);
}

int main(int count, char **words) {
  keep_a_ticket();
  next_id = count;
  results = malloc(100 * sizeof(long));
  pthread_t thread;
  for (int i = 0; i < 4; i++) pthread_create(&thread, NULL, work, NULL);
}
