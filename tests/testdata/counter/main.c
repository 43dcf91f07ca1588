#include <pthread.h>
#include <stdio.h>

#include "counter.h"

static void* work(void* argument) {
  for (int i = 0; i < 100; i++) count_hit();
  return argument;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  puts(read_hits() > 0 ? "counted" : "lost");
  return 0;
}
