// Calls that are given many places, and get to only some. Another thread uses the rest.
#include <pthread.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

char head[4], body[8], unsent[8];
char format[16] = "%2$d %1$d";
int first, second;

static void *change(void *unused) {
  body[2] = 1;
  unsent[0] = 1;
  first = 7;
  return unused;
}

int main(void) {
  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], "123456", 6) != 6) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, change, NULL);
  const struct iovec parts[] = {{head, sizeof head}, {body, sizeof body}, {unsent, sizeof unsent}};
  long sum = readv(ends[0], parts, 3);
  sum += readv(-1, parts, 3);
  sum += writev(ends[1], parts, 1);
  sum += sscanf("1", format, &first, &second);
  pthread_join(thread, NULL);
  return sum != 10;
}
