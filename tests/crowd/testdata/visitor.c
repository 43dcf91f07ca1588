// Races on `visits` while it holds its arguments, its environment and its path in memory.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t visits = 0x5ec2e75ec2e70000;
static char note[256];

static void *visit(void *secret) {
  for (int i = 0; i < 20; ++i) {
    visits++;
    memcpy(note, secret, strlen(secret));
    usleep(1000);
  }
  return NULL;
}

// No race, so the hive never runs out of reasons to steer.
static int parcel;
static atomic_int delivered;

static void *deliver(void *unused) {
  parcel = 1;
  delivered = 1;
  return unused;
}

static void *collect(void *unused) {
  while (!delivered) usleep(1000);
  parcel++;
  return unused;
}

static void leave(int number) { _exit(number); }

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  char secret[sizeof note];
  snprintf(secret, sizeof secret, "in-memory-%d %s %s", 6 * 7, argv[argc - 1], argv[0]);
  pthread_t threads[4];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, visit, secret);
  pthread_create(&threads[2], NULL, deliver, NULL);
  pthread_create(&threads[3], NULL, collect, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);

  signal(SIGTERM, leave);
  printf("%p %p %p\n", (void *)&visits, (void *)note, (void *)secret);
  fflush(stdout);
  if (strcmp(mode, "crash") == 0) abort();
  if (strcmp(mode, "wait") == 0) pause();
  if (strcmp(mode, "deadlock") == 0) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
  }
  return atoi(mode) + parcel - 2;
}
