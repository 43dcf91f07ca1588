// Every confinement here is upheld, though the same code later shares the same addresses.
#include <pthread.h>
#include <racehive/annotations.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void in_thread(void* (*work)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, argument);
  pthread_join(thread, NULL);
}

__attribute__((noinline)) static void* bump(void* counter) {
  ++*(int*)counter;
  return NULL;
}

static void* borrow(void* counter) {
  RACEHIVE_CONFINE((int*)counter);
  bump(counter);
  RACEHIVE_HAND_OVER((int*)counter);
  return NULL;
}

static void handed_back_and_forth(void) {
  static int counter;
  RACEHIVE_CONFINE(&counter);
  bump(&counter);
  RACEHIVE_HAND_OVER(&counter);
  in_thread(borrow, &counter);
  RACEHIVE_CONFINE(&counter);
  bump(&counter);
  RACEHIVE_UNCONFINE(&counter);
  in_thread(bump, &counter);
}

static void* bump_second(void* bytes) {
  ++((char*)bytes)[1];
  return NULL;
}

static void neighbours(void) {
  static char bytes[3];
  for (int i = 0; i < 3; i += 2) RACEHIVE_CONFINE_BYTES(bytes + i, 1);
  in_thread(bump_second, bytes);
}

static void heap_block(int confined) {
  int* counter = malloc(sizeof(int));
  *counter = 0;
  if (confined) RACEHIVE_CONFINE(counter);
  confined ? (void)bump(counter) : in_thread(bump, counter);
  free(counter);
}

static jmp_buf escape;

__attribute__((noinline)) static void local(int confined, int jump) {
  int counter = 0;
  if (confined) RACEHIVE_CONFINE(&counter);
  confined ? (void)bump(&counter) : in_thread(bump, &counter);
  if (jump) longjmp(escape, 1);
}

static _Thread_local int own;

static void* thread_local_counter(void* confined) {
  if (confined) RACEHIVE_CONFINE(&own);
  return bump(&own);
}

static void forked(void) {
  static int counter;
  RACEHIVE_CONFINE(&counter);
  if (fork() == 0) _exit(bump(&counter) != NULL);
  wait(NULL);
}

int main(void) {
  handed_back_and_forth();
  neighbours();
  heap_block(1);
  heap_block(0);
  local(1, 0);
  local(0, 0);
  if (setjmp(escape) == 0) local(1, 1);
  local(0, 0);
  in_thread(thread_local_counter, &escape);
  in_thread(thread_local_counter, NULL);
  forked();
  return 0;
}
