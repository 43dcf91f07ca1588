// Neither conversion gets as far as what the other thread writes.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

char decimal[8] = "12 34";
char octal[8] = "1988";
int first, second;

static void *change(void *unused) {
  decimal[3] = '5';
  octal[2] = '9';
  second = 7;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, change, NULL);
  const int right = atoi(decimal) == 12 && strtol(octal, NULL, 8) == 1 &&
                    sscanf("1 x", "%d %d", &first, &second) == 1;
  pthread_join(thread, NULL);
  return !right;
}
