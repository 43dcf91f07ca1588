// Both threads free the buffer if neither has cleared the pointer yet.
// HARM crash
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
int logged;
char *buffer;

static void note(void) {
  pthread_mutex_lock(&log_lock);
  logged++;
  pthread_mutex_unlock(&log_lock);
}

static void *clean_up(void *delay) {
  usleep((long)delay);
  note();
  char *found = buffer;  // RACE a
  if (found != NULL) {
    free(found);    // RACE a
    buffer = NULL;  // RACE a
  }
  note();
  return NULL;
}

int main(void) {
  buffer = malloc(5000);
  pthread_t early, late;
  pthread_create(&early, NULL, clean_up, NULL);
  pthread_create(&late, NULL, clean_up, (void *)10000);
  pthread_join(early, NULL);
  pthread_join(late, NULL);
  return 0;
}
