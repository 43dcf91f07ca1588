// gmtime returns the same buffer to every thread.
#include <pthread.h>
#include <time.h>

static void *year_of(void *argument) {
  long *value = argument;
  time_t when = *value;
  struct tm *parts = gmtime(&when); // RACE a
  *value = parts->tm_year; // RACE a
  return NULL;
}

int main(void) {
  long values[2] = {0, 1000000000};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, year_of, &values[i]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
