// A coroutine moves between the threads of a pool, and takes its variables along.
#include <barrier>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

class Pool {
public:
  Pool() {
    for (int i = 0; i < 3; i++) threads_.emplace_back([this](std::stop_token stop) { serve(stop); });
  }
  bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> handle) {
    std::lock_guard guard(mutex_);
    ready_.push_back(handle);
    changed_.notify_one();
  }
  void await_resume() {}

private:
  void serve(std::stop_token stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !ready_.empty(); })) {
      auto handle = ready_.front();
      ready_.pop_front();
      lock.unlock();
      handle.resume();
      lock.lock();
    }
  }
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::coroutine_handle<>> ready_;
  std::vector<std::jthread> threads_;
};

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

static Task count(Pool &pool, long &total, std::latch &done) {
  for (int hop = 0; hop < 20; hop++) {
    co_await pool;
    total += hop;
  }
  done.count_down();
}

int main() {
  std::latch done(2);
  long first = 0, second = 0;
  Pool pool;
  count(pool, first, done);
  count(pool, second, done);
  done.wait();

  long phases = 0;
  std::barrier meet(2, [&]() noexcept { phases++; });
  std::jthread other([&] {
    first++;
    meet.arrive_and_wait();
    second += phases;
  });
  meet.arrive_and_wait();
  return first == 191 && phases == 1 ? 0 : 1;
}
