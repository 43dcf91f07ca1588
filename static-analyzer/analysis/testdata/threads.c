#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <threads.h>

long in_turn, orphaned, alone, repeated, overwritten, at_exit, signalled, by_c11, result_seen;

static void *first(void *arg) { in_turn = 1; return arg; } // SAFE
static void *second(void *arg) { in_turn = 2; return arg; } // SAFE
static void *orphan(void *arg) { orphaned = 1; return arg; } // RACE a
static void *parent(void *arg) {
  pthread_t child;
  pthread_create(&child, NULL, orphan, arg);
  return arg;
}
static void *single(void *arg) { alone++; return arg; } // SAFE
static void *many(void *arg) { repeated++; return arg; } // RACE b
static void *lost(void *arg) { return overwritten ? arg : NULL; } // RACE c
static void *lingering(void *arg) { at_exit = 1; return arg; } // RACE d
static void *returning(void *arg) { return arg; }
static void *watching(void *arg) { return result_seen ? arg : NULL; } // RACE g
static void leave(void) { at_exit = 2; } // RACE d
static void interrupted(int number) { signalled = number; } // RACE e
static int c11(void *arg) { by_c11 = 1; return arg != NULL; } // RACE f

static pthread_t start(void *(*entry)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, entry, NULL);
  return thread;
}

int main(void) {
  atexit(leave);
  pthread_join(start(first), NULL);
  pthread_join(start(second), NULL);
  in_turn = 3; // SAFE

  pthread_join(start(parent), NULL);
  orphaned = 2; // RACE a

  start(single);
  for (int i = 0; i < 2; i++) start(many);

  pthread_t last;
  for (int i = 0; i < 2; i++) last = start(lost);
  pthread_join(last, NULL);
  overwritten = 1; // RACE c

  start(lingering);
  signalled = 0; // SAFE
  signal(SIGUSR1, interrupted);
  signalled = -1; // RACE e

  thrd_t standard;
  thrd_create(&standard, c11, NULL);
  by_c11 = 2; // RACE f
  thrd_join(standard, NULL);
  by_c11 = 3; // SAFE

  void *returned;
  start(watching);
  pthread_create(&last, NULL, returning, &result_seen);
  pthread_join(last, &returned);
  *(long *)returned = 1; // RACE g
  return 0;
}
