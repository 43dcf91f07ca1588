// A key-value server with striped locks, and its clients. Each connection is a socket pair with a
// thread at either end. It prints the 99th percentile of its requests' latency.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

enum { kBuckets = 1 << 14, kStripes = 64, kKeys = 50000, kBatch = 64, kValueBytes = 48 };
enum verb { kGet, kSet, kDelete };

struct item {
  struct item* next;
  uint32_t key;
  uint32_t hits;
  char value[kValueBytes];
};

struct stripe {
  pthread_mutex_t lock;
  long items;
  long hits;
  long misses;
};

struct command {
  enum verb verb;
  uint32_t key;
};

struct connection {
  int server_end;
  int client_end;
  long requests;
  long* latencies;
  uint64_t seed;
  pthread_t server;
  pthread_t client;
};

static struct item* buckets[kBuckets];
static struct stripe stripes[kStripes];
static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
static long requests_served;
static long deletions;
static int last_closed;

static struct item** find(struct item** link, uint32_t key) {
  while (*link != NULL && (*link)->key != key) link = &(*link)->next;
  return link;
}

static void execute(const struct command* command, char* reply) {
  const uint32_t bucket = command->key * 2654435761U >> 18;
  struct stripe* stripe = &stripes[bucket % kStripes];
  pthread_mutex_lock(&stripe->lock);
  struct item** link = find(&buckets[bucket], command->key);
  struct item* item = *link;
  if (command->verb == kSet) {
    if (item == NULL) {
      item = *link = calloc(1, sizeof *item);
      item->key = command->key;
      ++stripe->items;
    }
    snprintf(item->value, kValueBytes, "value of %u", command->key);
  } else if (item == NULL) {
    ++stripe->misses;
  } else if (command->verb == kGet) {
    ++stripe->hits;
    ++item->hits;
    memcpy(reply, item->value, kValueBytes);
  } else {
    *link = item->next;
    free(item);
    --stripe->items;
    ++deletions;  // planted: deletions
  }
  pthread_mutex_unlock(&stripe->lock);
}

static void* serve(void* argument) {
  const struct connection* connection = argument;
  struct command commands[kBatch];
  char replies[kBatch][kValueBytes] = {0};
  while (read(connection->server_end, commands, sizeof commands) == sizeof commands) {
    for (int i = 0; i < kBatch; ++i) execute(&commands[i], replies[i]);
    pthread_mutex_lock(&totals_lock);
    ++requests_served;
    pthread_mutex_unlock(&totals_lock);
    if (write(connection->server_end, replies, sizeof replies) < 0) break;
  }
  last_closed = connection->server_end;  // planted: last_closed
  return NULL;
}

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void* ask(void* argument) {
  struct connection* connection = argument;
  struct command commands[kBatch];
  char replies[kBatch][kValueBytes];
  for (long request = 0; request < connection->requests; ++request) {
    for (int i = 0; i < kBatch; ++i) {
      const uint32_t dice = next_random(&connection->seed) % 100;
      commands[i].verb = dice < 80 ? kGet : dice < 98 ? kSet : kDelete;
      commands[i].key = next_random(&connection->seed) % kKeys;
    }
    const long start = nanoseconds();
    if (write(connection->client_end, commands, sizeof commands) < 0 ||
        read(connection->client_end, replies, sizeof replies) < 0) {
      abort();
    }
    connection->latencies[request] = nanoseconds() - start;
  }
  close(connection->client_end);
  return NULL;
}

static int compare(const void* a, const void* b) {
  return (*(const long*)a > *(const long*)b) - (*(const long*)a < *(const long*)b);
}

int main(int argc, char** argv) {
  const int count = thread_count(argc, argv);
  const long each = scaled(argc, argv, 80000 / count);
  long* latencies = calloc(count * each, sizeof(long));
  struct connection* connections = calloc(count, sizeof *connections);
  for (int i = 0; i < kStripes; ++i) pthread_mutex_init(&stripes[i].lock, NULL);
  for (int i = 0; i < count; ++i) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) abort();
    connections[i] = (struct connection){ends[0], ends[1], each, latencies + i * each, i + 1};
    pthread_create(&connections[i].server, NULL, serve, &connections[i]);
    pthread_create(&connections[i].client, NULL, ask, &connections[i]);
  }
  for (int i = 0; i < count; ++i) {
    pthread_join(connections[i].client, NULL);
    pthread_join(connections[i].server, NULL);
  }
  qsort(latencies, count * each, sizeof(long), compare);
  printf("%ld requests, %ld deletions, closed %d last\n", requests_served, deletions, last_closed);
  printf("p99_ns %ld\n", latencies[count * each * 99 / 100]);
}
