// Producers and consumers pass messages through a bounded queue that only atomics protect.
#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <thread>
#include <vector>

#include "workload.h"

struct Message {
  long sequence = 0;
  std::array<uint32_t, 6> words{};
};

class Queue {
 public:
  Queue() {
    for (size_t i = 0; i < kCells; ++i) cells_[i].turn.store(i, std::memory_order_relaxed);
  }

  void Push(const Message& message) {
    const size_t ticket = tail_.fetch_add(1, std::memory_order_relaxed);
    Cell& cell = Await(ticket, ticket);
    cell.message = message;
    cell.turn.store(ticket + 1, std::memory_order_release);
  }

  Message Pop() {
    const size_t ticket = head_.fetch_add(1, std::memory_order_relaxed);
    Cell& cell = Await(ticket, ticket + 1);
    const Message message = cell.message;
    cell.turn.store(ticket + kCells, std::memory_order_release);
    return message;
  }

 private:
  static constexpr size_t kCells = 1 << 14;

  struct alignas(64) Cell {
    std::atomic<size_t> turn;
    Message message;
  };

  Cell& Await(size_t ticket, size_t turn) {
    Cell& cell = cells_[ticket % kCells];
    while (cell.turn.load(std::memory_order_acquire) != turn) std::this_thread::yield();
    return cell;
  }

  std::array<Cell, kCells> cells_;
  alignas(64) std::atomic<size_t> tail_ = 0;
  alignas(64) std::atomic<size_t> head_ = 0;
};

struct Exchange {
  Queue queue;
  std::atomic<uint64_t> digest = 0;
  // Published with a relaxed store, which orders nothing.
  long summary = 0;
  std::atomic<bool> has_summary = false;
  long progress = 0;
};

void Produce(Exchange& exchange, int producer, long count) {
  uint64_t seed = producer;
  for (long i = 0; i < count; ++i) {
    Message message{i};
    for (uint32_t& word : message.words) word = next_random(&seed);
    exchange.queue.Push(message);
    if (i % 4096 == 0) exchange.progress = i;  // planted: progress
  }
  if (producer != 0) return;
  exchange.summary = count;  // planted: summary
  exchange.has_summary.store(true, std::memory_order_relaxed);
}

void Consume(Exchange& exchange, long count) {
  uint64_t digest = 0;
  for (long i = 0; i < count; ++i) {
    const Message message = exchange.queue.Pop();
    uint64_t hash = message.sequence;
    for (const uint32_t word : message.words) hash = (hash ^ word) * 1099511628211U;
    digest += hash;
    if (i % 4096 == 0) exchange.progress = i;  // planted: progress
  }
  while (!exchange.has_summary.load(std::memory_order_relaxed)) std::this_thread::yield();
  exchange.digest += digest + exchange.summary;  // planted: summary
}

int main(int argc, char** argv) {
  const int pairs = thread_count(argc, argv) / 2;
  const long count = scaled(argc, argv, 12000000 / pairs);
  const auto exchange = std::make_unique<Exchange>();
  std::vector<std::thread> threads;
  for (int i = 0; i < pairs; ++i) {
    threads.emplace_back(Produce, std::ref(*exchange), i, count);
    threads.emplace_back(Consume, std::ref(*exchange), count);
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("digest %lx at %ld\n", exchange->digest.load(), exchange->progress);
}
