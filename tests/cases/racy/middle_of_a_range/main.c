// Each library call reaches the racing byte only well after its first.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char name[32] = "configuration-one";
char wanted[32] = "configuration-one";
char line[32] = "some words, then;";
char path[32] = "some/long/name.txt";
int scores[64];
int block[64];
volatile long sink;

static int compare(const void *a, const void *b) { return memcmp(a, b, sizeof(int)); }

static void *meddle(void *unused) {
  name[14] = 'o';    // RACE a
  line[6] = 'x';     // RACE b
  path[6] = 'x';     // RACE c
  int sum = 0;
  sum += scores[40];  // RACE d
  sum += block[40];   // RACE e
  return sum == 12345 ? &scores : unused;
}

int main(void) {
  FILE *zeroes = fopen("/dev/zero", "r");
  pthread_t thread;
  pthread_create(&thread, NULL, meddle, NULL);
  sink = strcmp(name, wanted);                // RACE a
  sink = (long)memchr(line, ';', 32);         // RACE b
  sink = (long)strchr(path, '.');             // RACE c
  qsort(scores, 64, sizeof(int), compare);    // RACE d
  sink = fread(block, sizeof(int), 64, zeroes);  // RACE e
  pthread_join(thread, NULL);
  return 0;
}
