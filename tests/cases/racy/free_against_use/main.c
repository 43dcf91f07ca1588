// A reader is given a while to finish, and then its buffer is freed.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct table {
  long header[8];
  long entries[8];
};
volatile long checksum;

static void *read_table(void *argument) {
  struct table *table = argument;
  checksum = table->entries[5]; // RACE a
  return NULL;
}

int main(void) {
  struct table *table = calloc(1, sizeof *table);
  pthread_t thread;
  pthread_create(&thread, NULL, read_table, table);
  usleep(5000);
  free(table); // RACE a
  pthread_join(thread, NULL);
}
