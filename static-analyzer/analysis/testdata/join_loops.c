#include <pthread.h>
#include <stdlib.h>

long all_joined, one_short, skipped, replaced, left_early, each_round, concurrent;

static void *a(void *arg) { concurrent++; return all_joined ? arg : NULL; } // RACE e
static void *b(void *arg) { return one_short ? arg : NULL; } // RACE a
static void *c(void *arg) { return skipped ? arg : NULL; } // RACE b
static void *d(void *arg) { return replaced ? arg : NULL; } // RACE c
static void *e(void *arg) { return left_early ? arg : NULL; } // RACE d
static void *f(void *arg) { return each_round ? arg : NULL; } // RACE f

int main(int count, char **arguments) {
  pthread_t ta[8], tb[8], tc[8], td[8], te[8], tf[8];
  for (int i = 0; i < count; i++) pthread_create(&ta[i], NULL, a, arguments);
  for (int i = 0; i < count; i++) pthread_join(ta[i], NULL);
  all_joined = 1; // SAFE

  for (int i = 0; i < 8; i++) pthread_create(&tb[i], NULL, b, NULL);
  for (int i = 0; i < 7; i++) pthread_join(tb[i], NULL);
  one_short = 1; // RACE a

  for (int i = 0; i < 8; i++) pthread_create(&tc[i], NULL, c, NULL);
  for (int i = 0; i < 8; i++)
    if (rand() % 2) pthread_join(tc[i], NULL);
  skipped = 1; // RACE b

  for (int i = 0; i < 8; i++) pthread_create(&td[i], NULL, d, NULL);
  td[1] = td[0];
  for (int i = 0; i < 8; i++) pthread_join(td[i], NULL);
  replaced = 1; // RACE c

  for (int i = 0; i < 8; i++) pthread_create(&te[i], NULL, e, NULL);
  for (int i = 0; i < 8; i++)
    if (pthread_join(te[i], NULL) == rand()) break;
  left_early = 1; // RACE d

  for (int round = 0; round < 2; round++)
    for (int i = 0; i < 8; i++) pthread_create(&tf[i], NULL, f, NULL);
  for (int i = 0; i < 8; i++) pthread_join(tf[i], NULL);
  each_round = 1; // RACE f
  return 0;
}
