// What the workloads share. Each is run as `NAME [THREADS [SCALE]]`. The total work is proportional
// to SCALE, which is 100 by default, whatever the number of threads.
//
// The lines of a planted race end in a comment that names it. Everything else is free of races.
#pragma once

#include <stdint.h>
#include <stdlib.h>

enum { kMostThreads = 64 };

static inline int thread_count(int argc, char** argv) {
  const int threads = argc > 1 ? atoi(argv[1]) : 4;
  return threads < 2 ? 2 : threads > kMostThreads ? kMostThreads : threads;
}

static inline long scaled(int argc, char** argv, long work) {
  const long amount = work * (argc > 2 ? atol(argv[2]) : 100) / 100;
  return amount > 0 ? amount : 1;
}

static inline uint32_t next_random(uint64_t* state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 33);
}
