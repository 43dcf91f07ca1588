#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct { char name[16]; long beside; char line[16], log[32]; } record;
static struct { unsigned a : 1, b : 1, : 0, c : 1; } bits;
static pthread_mutex_t doomed;
static char *block;
static int flag, limit, numbers[4], parsed;
static volatile int ready;

static void *work(void *arg) {
  time_t now = 0;
  strcpy(record.name, arg); // RACE a NAME record.name[]
  read(0, record.line, sizeof record.line); // RACE b
  localtime(&now); // RACE c NAME static memory of localtime
  strtok(NULL, " "); // RACE d
  bits.a = 1; // RACE e
  pthread_mutex_lock(&doomed); // RACE f
  block[3] = 1; // RACE g
  sscanf(arg, "%d", &parsed); // RACE h
  strcat(record.log, "x"); // RACE i
  while (!flag) usleep(10); // SPIN
  while (ready != 1) {} // SPIN
  for (int i = 0; numbers[i] != 0; i++) {} // RACE j
  *(char *)arg = 0; // RACE k
  return arg;
}

int main(int count, char **arguments) {
  pthread_t thread;
  time_t now = 0;
  block = malloc(8);
  pthread_create(&thread, NULL, work, arguments[0]);
  printf("%d %s\n", limit, record.name); // RACE a
  record.beside = 1; // SAFE
  record.line[5] = 0; // RACE b
  localtime(&now); // RACE c
  strtok(arguments[1], " "); // RACE d
  bits.b = 1; // RACE e
  bits.c = 1; // SAFE
  pthread_mutex_destroy(&doomed); // RACE f
  free(block); // RACE g
  count += parsed; // RACE h
  strcat(record.log, "y"); // RACE i
  flag = ready = 1;
  numbers[2] = 0; // RACE j
  count += arguments[0][0]; // RACE k
  return count;
}
