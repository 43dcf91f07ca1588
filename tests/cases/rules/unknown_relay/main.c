// A library's own thread passes order from one semaphore to another. Neither of our threads calls
// the library in between.
#include <pthread.h>
#include <semaphore.h>

void relay_start(sem_t *from, sem_t *to);
void relay_stop(void);

sem_t submitted, completed;
int request;

static void *consume(void *unused) {
  sem_wait(&completed);
  return request == 42 ? unused : &request;
}

int main(void) {
  sem_init(&submitted, 0, 0);
  sem_init(&completed, 0, 0);
  relay_start(&submitted, &completed);
  pthread_t thread;
  pthread_create(&thread, NULL, consume, NULL);
  request = 42;
  sem_post(&submitted);
  void *wrong;
  pthread_join(thread, &wrong);
  relay_stop();
  return wrong != NULL;
}
