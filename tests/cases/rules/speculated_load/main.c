// The optimiser may load a global before the test that guards it. The source never reads it.
#include <pthread.h>

int sampling_enabled;
long sample;

static void *produce(void *unused) {
  sample = 5;
  return unused;
}

__attribute__((noinline)) static long total(int enabled, int rounds) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) sum += enabled ? sample : i;
  return sum;
}

int main(int count, char **words) {
  sampling_enabled = count > 5 && words[1] != NULL;
  pthread_t thread;
  pthread_create(&thread, NULL, produce, NULL);
  long sum = total(sampling_enabled, 100 * count);
  pthread_join(thread, NULL);
  return sum > 0 ? 0 : 1;
}
