// Each program holds several scenarios, and its argument picks one.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SCENARIO(name) \
  if (strcmp(argv[1], #name) == 0) return name(), 0

static inline pthread_t start(void *(*body)(void *)) {
  pthread_t thread;
  assert(pthread_create(&thread, NULL, body, NULL) == 0);
  return thread;
}

static inline void both(void *(*one)(void *), void *(*other)(void *)) {
  pthread_t first = start(one), second = start(other);
  pthread_join(first, NULL);
  pthread_join(second, NULL);
}
