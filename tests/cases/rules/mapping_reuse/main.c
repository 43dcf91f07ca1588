// The kernel gives one thread the pages that another has just unmapped or moved away from.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static void fill(char *page) {
  for (int i = 0; i < PAGE; i += 512) page[i] = 1;
}

static void *work(void *unused) {
  for (int round = 0; round < 50; round++) {
    char *block = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fill(block);
    block = mremap(block, PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    fill(block + PAGE);
    munmap(block, 3 * PAGE);
  }
  return unused;
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
