// A candidate holds only the accesses that can be meant for its field.
#include <pthread.h>
#include <stdlib.h>

struct leaf { long kind, done; double weight; };
struct cell { long kind; struct cell *children[4]; };
static void *nodes[2];

static void clear(void **list, int count) {
  for (int i = 0; i < count; i++) list[i] = NULL; // RACE c NOT leaf::done
}

static char *title, *author, *path;

static void *work(void *arg) {
  struct cell *cell = nodes[rand() % 2];
  for (struct cell **child = cell->children; child < cell->children + 4; child++)
    *child = cell; // RACE a NAME cell::children[]
  ((struct leaf *)nodes[rand() % 2])->done = 1; // RACE b NAME leaf::done
  void (*volatile call)(void **, int) = clear;
  call((void **)cell->children, 4);
  *title = 1; // RACE d NAME memory allocated in main
  *author = 1;
  *path = 1;
  return arg;
}

int main(void) {
  nodes[0] = malloc(sizeof(struct leaf));
  nodes[1] = malloc(sizeof(struct cell));
  title = author = path = malloc(8);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
}
