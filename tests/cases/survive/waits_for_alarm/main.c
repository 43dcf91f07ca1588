// Every thread waits with no deadline until a timer fires. That is not a deadlock.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

sem_t rang, handed;
long samples[6];

static void ring(int number) {
  (void)number;
  sem_post(&rang);
}

static void *collect(void *unused) {
  while (sem_wait(&handed) != 0) {
  }
  return samples[0] + samples[5] == 5 ? unused : samples;
}

int main(void) {
  sem_init(&rang, 0, 0);
  sem_init(&handed, 0, 0);
  signal(SIGALRM, ring);
  pthread_t thread;
  pthread_create(&thread, NULL, collect, NULL);
  for (int i = 0; i < 6; i++) samples[i] = i;
  ualarm(500000, 0);
  while (sem_wait(&rang) != 0) {
  }
  sem_post(&handed);
  void *wrong;
  pthread_join(thread, &wrong);
  return wrong != NULL;
}
