// Every primitive of <threads.h>, in its plain, timed and try forms.
#include <threads.h>
#include <time.h>

once_flag once = ONCE_FLAG_INIT;
mtx_t lock;
cnd_t changed;
int step, total, arrived, results[3];

static void prepare(void) {
  mtx_init(&lock, mtx_timed);
  cnd_init(&changed);
  step = 2;
}

static struct timespec soon(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  time.tv_sec += 1;
  return time;
}

static int work(void *result) {
  call_once(&once, prepare);
  while (mtx_trylock(&lock) != thrd_success) thrd_yield();
  total += step;
  mtx_unlock(&lock);
  struct timespec deadline;
  do deadline = soon();
  while (mtx_timedlock(&lock, &deadline) != thrd_success);
  arrived++;
  cnd_broadcast(&changed);
  while (arrived < 3) {
    deadline = soon();
    cnd_timedwait(&changed, &lock, &deadline);
  }
  mtx_unlock(&lock);
  *(int *)result = total;
  return 0;
}

int main(void) {
  thrd_t threads[3];
  for (int i = 0; i < 3; i++) thrd_create(&threads[i], work, &results[i]);
  for (int i = 0; i < 3; i++) thrd_join(threads[i], NULL);
  return results[0] + results[1] + results[2] == 18 ? 0 : 1;
}
