// Each race is with a byte that only a C library call touches.
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

char digits[8] = " -123";
char path[16] = "/no/such/file";
int first, second;
wchar_t label[8] = L"abc";
struct pollfd watched[2] = {{.fd = -1}, {.fd = -1}};
const time_t noon = 43200;

static void *change(void *unused) {
  digits[4] = '4';  // RACE a
  path[5] = 'o';  // RACE b
  second = 7;  // RACE c
  label[2] = L'd';  // RACE d
  watched[1].events = POLLIN;  // RACE e
  return gmtime(&noon) ? unused : NULL;  // RACE f
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, change, NULL);
  long sum = atoi(digits);  // RACE a
  sum += access(path, F_OK);  // RACE b
  sum += sscanf("1 2", "%d %d", &first, &second);  // RACE c
  sum += wcslen(label);  // RACE d
  sum += poll(watched, 2, 0);  // RACE e
  sum += localtime(&noon) != NULL;  // RACE f
  pthread_join(thread, NULL);
  return sum > 0;
}
