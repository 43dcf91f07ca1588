// Another process passes the turn from one thread to the other, through shared memory.
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct channel {
  sem_t request, reply;
} *channel;
int pending;

static void *ask(void *unused) {
  pending = 1;
  sem_post(&channel->request);
  return unused;
}

int main(void) {
  channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sem_init(&channel->request, 1, 0);
  sem_init(&channel->reply, 1, 0);
  if (fork() == 0) {
    sem_wait(&channel->request);
    sem_post(&channel->reply);
    _exit(0);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, ask, NULL);
  sem_wait(&channel->reply);
  pending--;
  pthread_join(thread, NULL);
  wait(NULL);
  return pending;
}
