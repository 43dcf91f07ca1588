// Two threads free blocks at one address, and only the allocator orders them.
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static void *_Atomic block;
static atomic_int turn;

static void *work(void *own_turn) {
  while (atomic_load_explicit(&turn, memory_order_relaxed) != (long)own_turn) {
  }
  // Too large for a thread's own cache, and eight bytes short of a whole chunk.
  atomic_store_explicit(&block, malloc(1200), memory_order_relaxed);
  free(atomic_load_explicit(&block, memory_order_relaxed));
  atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
  return NULL;
}

int main(void) {
  mallopt(M_ARENA_MAX, 1);
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void *)0);
  work((void *)1);
  pthread_join(thread, NULL);
}
