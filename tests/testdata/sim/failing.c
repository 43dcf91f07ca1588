#include "scenario.h"
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/file.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;

static void *left_first(void *unused) {
  pthread_mutex_lock(&left);  // TAKES LEFT
  pthread_mutex_lock(&right); // WANTS RIGHT
  pthread_mutex_unlock(&right);
  pthread_mutex_unlock(&left);
  return unused;
}
static void *right_first(void *unused) {
  pthread_mutex_lock(&right);
  pthread_mutex_lock(&left); // WANTS LEFT
  pthread_mutex_unlock(&left);
  pthread_mutex_unlock(&right);
  return unused;
}
static void *heartbeat(void *unused) {
  for (volatile long beats = 0;; beats++) sleep(1);
}
static void cycle(void) {
  start(heartbeat);
  both(left_first, right_first);
}

static void lonely(void) {
  sem_t never;
  sem_init(&never, 0, 0);
  sem_wait(&never);
}

static atomic_int flags[2];
static void *after_you(void *unused) {
  while (!flags[0]) sched_yield();
  flags[1] = 1;
  return unused;
}
static void *no_after_you(void *unused) {
  while (!flags[1]) {}
  flags[0] = 1;
  return unused;
}
static void livelock(void) { both(after_you, no_after_you); }

static atomic_int count;
static void *increment(void *unused) {
  int before = atomic_load_explicit(&count, memory_order_relaxed);
  atomic_store_explicit(&count, before + 1, memory_order_relaxed);
  return unused;
}
static void lost_update(void) {
  both(increment, increment);
  assert(count == 2); // LOST UPDATE
}

static int hits;
static void *hit(void *unused) {
  hits++;
  return unused;
}
static void race(void) { both(hit, hit); }

static void unmodelled(void) {
  flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
  flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
}

static void endless(void) {
  for (volatile long rounds = 0;; rounds++) {}
}

static void outside(void) {
  for (int rounds = atoi(getenv("ROUNDS")); rounds > 0; rounds--) sched_yield();
  both(hit, increment);
}

static void markup(void) { puts("<script>\033[2J{rows}\xff"); }

int main(int argc, char **argv) {
  SCENARIO(cycle);
  SCENARIO(lonely);
  SCENARIO(livelock);
  SCENARIO(lost_update);
  SCENARIO(race);
  SCENARIO(unmodelled);
  SCENARIO(endless);
  SCENARIO(outside);
  SCENARIO(markup);
  return 9;
}
