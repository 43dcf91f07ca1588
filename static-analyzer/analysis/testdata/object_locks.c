#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

struct link { struct link *next; };
struct account {
  pthread_mutex_t lock;
  pthread_mutex_t *audit_lock;
  long balance, history[8], audits, peeked, visits;
  struct link link;
};
struct bucket { pthread_mutex_t lock; long count, neighbour; };

static struct account *accounts[4];
static struct bucket buckets[16];
static struct link *head;
static pthread_mutex_t *swapped;
static pthread_mutex_t spare[2];
long under_swapped;

static struct account *open_account(void) {
  struct account *account = calloc(1, sizeof *account);
  account->audit_lock = calloc(1, sizeof(pthread_mutex_t));
  account->link.next = head;
  head = &account->link;
  return account;
}

static void *work(void *arg) {
  struct account *mine = accounts[rand() % 4], *theirs = accounts[rand() % 4];
  pthread_mutex_lock(&mine->lock);
  mine->balance++; // SAFE
  mine->history[rand() % 8]++; // SAFE
  theirs->peeked++; // RACE a NAME account::peeked
  pthread_mutex_unlock(&mine->lock);

  pthread_mutex_lock(mine->audit_lock);
  mine->audits++; // SAFE
  pthread_mutex_unlock(mine->audit_lock);

  mine->visits = 1; // RACE b
  for (struct link *link = head; link; link = link->next) // SAFE
    ((struct account *)((char *)link - offsetof(struct account, link)))->visits++; // RACE b

  int slot = rand() % 15;
  pthread_mutex_lock(&buckets[slot].lock);
  buckets[slot].count++; // SAFE
  buckets[slot + 1].neighbour++; // RACE c NAME buckets[].neighbour
  pthread_mutex_unlock(&buckets[slot].lock);

  swapped = &spare[rand() % 2];
  pthread_mutex_lock(swapped);
  under_swapped++; // RACE d
  pthread_mutex_unlock(swapped);
  return arg;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 4; i++) accounts[i] = open_account();
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
  pthread_exit(NULL);
}
