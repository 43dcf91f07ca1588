// A pipeline: one thread makes blocks of text, workers compress them, and one collects them.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

enum { kBlockBytes = 1 << 16, kSlots = 16, kHashBits = 14, kMostProbes = 16, kShortestMatch = 4 };

struct block {
  long number;
  size_t packed_bytes;
  uint32_t checksum;
  unsigned char text[kBlockBytes];
  unsigned char packed[2 * kBlockBytes];
};

struct queue {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct block* slots[kSlots];
  long pushed;
  long popped;
};

struct matcher {
  uint16_t heads[1 << kHashBits];
  uint16_t earlier[kBlockBytes];
};

static struct queue raw = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static struct queue packed = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static long block_count;
static long bytes_read;
static long workers_finished;

static void push(struct queue* queue, struct block* block) {
  pthread_mutex_lock(&queue->lock);
  while (queue->pushed - queue->popped == kSlots) pthread_cond_wait(&queue->changed, &queue->lock);
  queue->slots[queue->pushed++ % kSlots] = block;
  pthread_cond_broadcast(&queue->changed);
  pthread_mutex_unlock(&queue->lock);
}

static struct block* pop(struct queue* queue) {
  pthread_mutex_lock(&queue->lock);
  while (queue->pushed == queue->popped) pthread_cond_wait(&queue->changed, &queue->lock);
  struct block* block = queue->slots[queue->popped++ % kSlots];
  pthread_cond_broadcast(&queue->changed);
  pthread_mutex_unlock(&queue->lock);
  return block;
}

static void make_text(struct block* block) {
  static const char* const kWords[] = {"the ",   "hive ",  "gathers ", "evidence ", "from ",
                                       "every ", "tester", ", and ",   "a race ",   "is proven. "};
  uint64_t seed = block->number;
  for (size_t at = 0; at < kBlockBytes;) {
    const char* word = kWords[next_random(&seed) % 10];
    while (*word != '\0' && at < kBlockBytes) block->text[at++] = *word++;
  }
}

static size_t match_length(const unsigned char* text, size_t earlier, size_t at) {
  size_t length = 0;
  while (at + length < kBlockBytes && length < 255 && text[earlier + length] == text[at + length]) {
    ++length;
  }
  return length;
}

static void compress(struct matcher* matcher, struct block* block) {
  memset(matcher->heads, 0, sizeof matcher->heads);
  block->packed_bytes = 0;
  for (size_t at = 0; at + kShortestMatch < kBlockBytes;) {
    uint32_t word;
    memcpy(&word, block->text + at, sizeof word);
    const uint32_t hash = word * 2654435761U >> (32 - kHashBits);
    size_t best = 0;
    size_t best_at = 0;
    size_t earlier = matcher->heads[hash];
    for (int probe = 0; probe < kMostProbes && earlier != 0; ++probe) {
      const size_t length = match_length(block->text, earlier, at);
      if (length > best) best = length, best_at = earlier;
      earlier = matcher->earlier[earlier];
    }
    matcher->earlier[at] = matcher->heads[hash];
    matcher->heads[hash] = at;
    const int matched = best >= kShortestMatch;
    block->packed[block->packed_bytes++] = matched ? best : 0;
    block->packed[block->packed_bytes++] = matched ? best_at >> 8 : block->text[at];
    if (matched) block->packed[block->packed_bytes++] = best_at;
    at += matched ? best : 1;
  }
  block->checksum = 0;
  for (size_t i = 0; i < block->packed_bytes; ++i) {
    block->checksum = block->checksum * 31 + block->packed[i];
  }
}

static void* work(void* unused) {
  struct matcher* matcher = malloc(sizeof *matcher);
  for (struct block* block; (block = pop(&raw)) != NULL;) {
    compress(matcher, block);
    push(&packed, block);
  }
  free(matcher);
  ++workers_finished;  // planted: workers_finished
  return unused;
}

static void* collect(void* unused) {
  size_t bytes = 0;
  uint32_t checksum = 0;
  long lead = 0;
  for (long i = 0; i < block_count; ++i) {
    struct block* block = pop(&packed);
    bytes += block->packed_bytes;
    checksum ^= block->checksum;
    lead += bytes_read / kBlockBytes - i;  // planted: bytes_read
    free(block);
  }
  printf("%zu bytes, checksum %x, %ld blocks in flight\n", bytes, checksum, lead / block_count);
  return unused;
}

int main(int argc, char** argv) {
  const int count = thread_count(argc, argv);
  block_count = scaled(argc, argv, 1200);
  pthread_t workers[kMostThreads];
  pthread_t collector;
  for (int i = 0; i < count; ++i) pthread_create(&workers[i], NULL, work, NULL);
  pthread_create(&collector, NULL, collect, NULL);
  for (long i = 0; i < block_count; ++i) {
    struct block* block = malloc(sizeof *block);
    block->number = i;
    make_text(block);
    bytes_read += kBlockBytes;  // planted: bytes_read
    push(&raw, block);
  }
  for (int i = 0; i < count; ++i) push(&raw, NULL);
  for (int i = 0; i < count; ++i) pthread_join(workers[i], NULL);
  pthread_join(collector, NULL);
  printf("%ld workers finished\n", workers_finished);
}
