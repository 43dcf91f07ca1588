// The library releases when the thread has ended, after its thread-local destructors.
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

int flushed, result;

struct Buffer {
  ~Buffer() { flushed += pending; }
  int pending = 0;
};
thread_local Buffer buffer;

int main() {
  std::promise<void> promise;
  std::future<void> ended = promise.get_future();
  std::thread first([&] {
    buffer.pending = 1;
    promise.set_value_at_thread_exit();
    result = 1;
  });
  ended.wait();
  const bool first_done = flushed == 1 && result == 1;
  first.join();

  std::mutex mutex;
  std::condition_variable changed;
  bool ready = false;
  std::thread second([&] {
    std::unique_lock lock(mutex);
    buffer.pending = 1;
    ready = true;
    std::notify_all_at_thread_exit(changed, std::move(lock));
  });
  {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return ready; });
    result = flushed;
  }
  second.join();
  return first_done && result == 2 ? 0 : 1;
}
