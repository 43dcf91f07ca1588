// The kernel gives one thread the pages that another has just unmapped or moved away from.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

// The analysis cannot tell that each thread keeps to its own entry.
char *volatile pages[3];

static void fill(void *thread, char *page) {
  pages[(long)thread] = page;
  for (int i = 0; i < PAGE; i += 512) pages[(long)thread][i] = 1;
}

static void *work(void *thread) {
  for (int round = 0; round < 50; round++) {
    char *block = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fill(thread, block);
    block = mremap(block, PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    fill(thread, block + PAGE);
    munmap(block, 3 * PAGE);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
