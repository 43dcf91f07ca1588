// A call touches only the bytes that its result names, not all that it was offered.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char received[64], printed[64], searched[64] = "key=value";
int channel[2];

static void *use_the_tails(void *unused) {
  received[40] = printed[40] = searched[40] = 'x';
  return unused;
}

int main(void) {
  if (pipe(channel) != 0 || write(channel[1], "ping", 4) != 4) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, use_the_tails, NULL);
  long got = read(channel[0], received, sizeof received);
  snprintf(printed, sizeof printed, "%ld", got);
  char *equals = memchr(searched, '=', sizeof searched);
  size_t length = strnlen(searched, sizeof searched);
  pthread_join(thread, NULL);
  return got == 4 && equals == searched + 3 && length == 9 ? 0 : 1;
}
