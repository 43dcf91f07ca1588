#include <pthread.h>
#include <setjmp.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void call_locked(void (*callback)(void)) {
  pthread_mutex_lock(&lock);
  callback();
  pthread_mutex_unlock(&lock);
}

void lock_and_jump(jmp_buf target) {
  pthread_mutex_lock(&lock);
  longjmp(target, 1);
}

void unlock(void) { pthread_mutex_unlock(&lock); }
