// Only the last of a thousand updates is unordered with the report, and a log's lock hides that.
#include <pthread.h>
#include <unistd.h>

pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
long log_lines, slots[1000];

static void log_line(void) {
  pthread_mutex_lock(&log_lock);
  log_lines++;
  pthread_mutex_unlock(&log_lock);
}

static void *fill(void *unused) {
  for (int i = 0; i < 1000; i++) slots[i] = i; // RACE a
  log_line();
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, fill, NULL);
  usleep(10000);
  log_line();
  long last = slots[999]; // RACE a
  pthread_join(thread, NULL);
  return last >= 0 ? 0 : 1;
}
