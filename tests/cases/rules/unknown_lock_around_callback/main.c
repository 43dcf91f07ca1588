// A library holds its own lock around each callback, and leaves one of them by longjmp.
#include <pthread.h>
#include <setjmp.h>

void call_locked(void (*callback)(void));
void lock_and_jump(jmp_buf target);
void unlock(void);

long events;

static void on_event(void) { events++; }

static void *work(void *unused) {
  for (int i = 0; i < 20; i++) call_locked(on_event);
  jmp_buf target;
  if (setjmp(target) == 0) lock_and_jump(target);
  events++;
  unlock();
  return unused;
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  return events == 63 ? 0 : 1;
}
