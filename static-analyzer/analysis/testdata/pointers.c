// However a pointer travels, what it points to is the same memory.
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

long tagged, copied, variadic, exchanged, bytewise, reallocated, scanned, sorted, boxed;
struct box { char padding[200]; long *target; };
struct point { double x, y, z; } point;
union word { long whole; char bytes[8]; } word;
static uintptr_t tag;
static struct box box;
static _Atomic(long *) slot;
static long *byte_copy, **grown;
static _Thread_local long own, lent;
static long *_Atomic borrowed;

static void bump(int count, ...) {
  va_list list;
  va_start(list, count);
  while (count-- > 0) ++*va_arg(list, long *); // RACE c
  va_end(list);
}
static void unbox(int count, ...) {
  va_list list;
  va_start(list, count);
  *va_arg(list, struct box).target = 1; // RACE l
  va_end(list);
}
static int compare(const void *a, const void *b) { sorted++; return a != b; } // RACE i

static void *work(void *arg) {
  *(long *)(tag & ~(uintptr_t)1) = 1; // RACE a
  *box.target = 1; // RACE b
  bump(1, &variadic);
  unbox(1, (struct box){.target = &boxed});
  *atomic_exchange(&slot, &exchanged) = 1; // RACE d
  *byte_copy = 1; // RACE e
  *grown[0] = 1; // RACE f
  (&point.x)[rand() % 3] = 1; // RACE g
  word.bytes[3] = 1; // RACE h
  int numbers[2] = {2, 1};
  qsort(numbers, 2, sizeof(int), compare); // SAFE
  own++; // SAFE
  *borrowed = 1; // RACE j
  long *scratch = malloc(8 * sizeof(long));
  scratch[rand() % 8] = 1; // SAFE
  free(scratch); // SAFE
  return scanned ? arg : NULL; // RACE k
}

int main(int count, char **arguments) {
  tag = (uintptr_t)&tagged | 1;
  struct box original = {.target = &copied};
  memcpy(&box, &original, count * sizeof box);
  atomic_store(&slot, &exchanged);
  long *source = &bytewise;
  for (size_t i = 0; i < sizeof source; i++) ((char *)&byte_copy)[i] = ((char *)&source)[i];
  grown = malloc(sizeof *grown);
  grown[0] = &reallocated;
  grown = realloc(grown, 2 * sizeof *grown);
  borrowed = &lent;

  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  tagged = 2; // RACE a
  copied = 2; // RACE b
  variadic = 2; // RACE c
  exchanged = 2; // RACE d
  bytewise = 2; // RACE e
  reallocated = 2; // RACE f
  point.z = 2; // RACE g
  word.whole = 2; // RACE h
  sorted = 2; // RACE i
  own++; // SAFE
  lent = 2; // RACE j
  boxed = 2; // RACE l
  int wanted = 0;
  sscanf(arguments[1], "%d", &wanted);
  if (wanted && strtol(arguments[2], NULL, 10) && getenv("HOME") == NULL) scanned = 1; // RACE k
  pthread_join(thread, NULL);
  return 0;
}
