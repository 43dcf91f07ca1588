// The C++ library may load the awaited value itself, in code that has no hooks.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <semaphore>
#include <thread>

using namespace std::chrono_literals;

template <typename Flag>
int HandOver() {
  std::atomic<Flag> ready = 0;
  int data = 0;
  const std::jthread writer([&] {
    std::this_thread::sleep_for(1ms);
    data = 1;
    ready.store(1, std::memory_order_release);
    ready.notify_one();
  });
  ready.wait(0, std::memory_order_acquire);
  return data;
}

std::atomic<int> fenced;
int behind_fence;

int HandOverByFence() {
  const std::jthread writer([] {
    std::this_thread::sleep_for(1ms);
    behind_fence = 1;
    std::atomic_thread_fence(std::memory_order_release);
    fenced.store(1, std::memory_order_relaxed);
    fenced.notify_all();
  });
  fenced.wait(0, std::memory_order_acquire);
  return behind_fence;
}

int HandOverInTime() {
  std::binary_semaphore ready(0);
  int data = 0;
  const std::jthread writer([&] {
    std::this_thread::sleep_for(1ms);
    data = 1;
    ready.release();
  });
  while (!ready.try_acquire_for(50ms)) {
  }
  return data;
}

int main() {
  return HandOver<uint8_t>() + HandOver<int>() + HandOver<uint64_t>() + HandOverByFence() +
             HandOverInTime() != 5;
}
