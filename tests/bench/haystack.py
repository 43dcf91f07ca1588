"""Writes a program with many false candidates and a few races."""

import random

HEAD = """#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { kThreads = 4, kLocks = 16 };
static pthread_mutex_t locks[kLocks];
static pthread_barrier_t barrier;
static atomic_int published;
static volatile int lock_stride = 1;

static unsigned long compute(unsigned long x) {
  for (int i = 0; i < 2000; ++i) x = x * 6364136223846793005UL + (x >> 29);
  return x;
}
"""

# Each is safe for a reason that a lockset analysis cannot see.
FALSE_CANDIDATES = [
    # Each thread has its own element.
    "static long v{n}[kThreads];\nstatic void step{n}(int id, int round) {{ v{n}[id] += round; }}",
    # The lock is picked at run time.
    """static long v{n};
static void step{n}(int id, int round) {{
  pthread_mutex_lock(&locks[{n} * lock_stride % kLocks]);
  v{n} += id + round;
  pthread_mutex_unlock(&locks[{n} * lock_stride % kLocks]);
}}""",
    # Threads take turns, with a barrier between rounds.
    """static long v{n};
static void step{n}(int id, int round) {{ if (round % kThreads == id) v{n} += round; }}""",
]

RACES = [
    # In every round.
    """static long v{n};
static void step{n}(int id, int round) {{
  v{n} += id + round;  // planted: v{n}
}}""",
    # Once in an execution, and between two threads.
    """static long v{n};
static void step{n}(int id, int round) {{
  if (round == {n} % 50 && id < 2) v{n} += id + 1;  // planted: v{n}
}}""",
    # One path forgets the lock, which then orders most pairs by chance.
    """static long v{n};
static void step{n}(int id, int round) {{
  const int locks_it = id != 0 || round % 10 != 0;
  if (locks_it) pthread_mutex_lock(&locks[{n} * lock_stride % kLocks]);
  v{n} += round;  // planted: v{n}
  if (locks_it) pthread_mutex_unlock(&locks[{n} * lock_stride % kLocks]);
}}""",
]

TAIL = """
static void* work(void* argument) {
  const int id = (int)(long)argument;
  unsigned long x = id;
  for (int round = 0; round < 50; ++round) {
    for (unsigned i = 0; i < sizeof steps / sizeof *steps; ++i) {
      steps[i](id, round);
      x = compute(x);
    }
    pthread_barrier_wait(&barrier);
  }
  published += x;
  return NULL;
}

int main(void) {
  pthread_t threads[kThreads];
  pthread_barrier_init(&barrier, NULL, kThreads);
  for (long i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, work, (void*)i);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  printf("%d\\n", published);
}
"""


def source(candidates: int, races: int) -> str:
    dice = random.Random(1)
    racy = set(dice.sample(range(candidates), races))
    steps = [
        dice.choice(RACES if n in racy else FALSE_CANDIDATES).format(n=n) for n in range(candidates)
    ]
    table = ", ".join(f"step{n}" for n in range(candidates))
    return "\n".join([HEAD, *steps, f"static void (*const steps[])(int, int) = {{{table}}};", TAIL])
