#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct inner { long depth; };
struct item { long value; struct inner *inner; };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct item *locked, *plain, *late;
static struct item *_Atomic released, *_Atomic relaxed;

static void *produce(void *arg) {
  struct item *a = malloc(sizeof *a), *b = malloc(sizeof *b), *c = malloc(sizeof *c);
  struct item *d = malloc(sizeof *d), *e = malloc(sizeof *e);
  struct inner *inner = malloc(sizeof *inner);
  a->value = 1; // SAFE
  b->value = 1; // RACE a
  inner->depth = 1; // RACE b
  b->inner = inner;
  c->value = 1; // SAFE
  d->value = 1; // RACE c
  pthread_mutex_lock(&lock);
  locked = a;
  late = e;
  pthread_mutex_unlock(&lock);
  e->value = 1; // RACE d
  plain = b;
  atomic_store_explicit(&released, c, memory_order_release);
  atomic_store_explicit(&relaxed, d, memory_order_relaxed);
  return arg;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, produce, NULL);
  pthread_mutex_lock(&lock);
  struct item *a = locked, *e = late;
  pthread_mutex_unlock(&lock);
  long sum = a->value; // SAFE
  sum += plain->value; // RACE a
  sum += plain->inner->depth; // RACE b
  sum += atomic_load_explicit(&released, memory_order_acquire)->value; // SAFE
  sum += atomic_load_explicit(&relaxed, memory_order_acquire)->value; // RACE c
  sum += e->value; // RACE d
  return (int)sum;
}
