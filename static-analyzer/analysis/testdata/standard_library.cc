#include <algorithm>
#include <array>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

class Pool {
 public:
  Pool() {
    for (int i = 0; i < 2; ++i) workers_.emplace_back(&Pool::Serve, this);
  }
  void Submit(std::function<void()> task) {
    std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    arrived_.notify_one();
  }

 private:
  void Serve() {
    for (;;) {
      std::unique_lock lock(mutex_);
      arrived_.wait(lock, [&] { return !tasks_.empty(); });
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> workers_;
};

struct Named { virtual ~Named() = default; long name = 0; };
struct Counted {
  virtual void Count() = 0;
  long count = 0;
};
struct Both : Named, Counted {
  void Count() override { ++count; } // RACE b
};
struct Resource {
  ~Resource() { ++*closed; } // RACE n
  long* closed;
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
struct OnNewThread : std::suspend_always {
  void await_suspend(std::coroutine_handle<> next) { std::thread([next] { next.resume(); }).detach(); }
};
Task Hop(long* steps) {
  co_await OnNewThread{};
  ++*steps; // RACE p
}

int main() {
  long submitted = 0, closed = 0, steps = 0, packaged = 0;
  Both both;
  std::map<int, long> ordered{{1, 0}, {2, 0}};
  std::unordered_map<std::string, long> hashed{{"a", 0}};
  std::list<long> chain{1, 2};
  std::set<int> members;
  std::vector<bool> bits(8);
  std::vector<long> filled(8);
  std::array<long, 4> plain{};
  std::optional<long> maybe;
  std::string text = "text", source = "source";
  auto owned = std::make_unique<long>();
  auto resource = std::make_shared<Resource>(&closed);

  Pool pool;
  pool.Submit([&] { ++submitted; }); // RACE a
  pool.Submit([counted = static_cast<Counted*>(&both)] { counted->Count(); });
  pool.Submit([&] {
    for (auto& [key, value] : ordered) ++value; // RACE c
    hashed.at("a") = 1; // RACE d
    chain.back() = 1; // RACE e
    members.insert(1); // RACE f
    bits[1] = true; // RACE g
    std::fill(filled.begin(), filled.end(), 1); // RACE h
    plain[2] = 1; // RACE i
    maybe = 1; // RACE j
    text[0] = 'x'; // RACE k
    source += "x"; // RACE l
    owned.reset(); // RACE m
  });
  pool.Submit([kept = std::move(resource)] {});
  std::packaged_task<void()> task([&] { ++packaged; }); // RACE o
  std::thread(std::move(task)).detach();
  Hop(&steps);

  submitted = 0; // RACE a
  both.count = 0; // RACE b
  ordered.find(2)->second = 0; // RACE c
  hashed.begin()->second = 0; // RACE d
  chain.front() = 0; // RACE e
  const bool found = members.contains(1); // RACE f
  bits[2] = true; // RACE g
  filled[3] = 0; // RACE h
  plain = {}; // RACE i
  maybe.reset(); // RACE j
  const char first = text.c_str()[0]; // RACE k
  const std::string copy = source + "y"; // RACE l
  const bool empty = owned == nullptr; // RACE m
  closed = 0; // RACE n
  packaged = 0; // RACE o
  steps = 0; // RACE p
  return found + first + empty;
}
