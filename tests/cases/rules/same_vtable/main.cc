// A destructor first stores its own class's vtable pointer. That changes nothing, so a thread may
// make virtual calls until the destructor joins it.
#include <atomic>
#include <thread>

struct Job {
  virtual ~Job() = default;
  virtual int step() = 0;
};

struct Poller : Job {
  void start() {
    thread = std::thread([job = static_cast<Job *>(this), this] {
      do total += job->step();
      while (!stop.load(std::memory_order_relaxed));
    });
  }
  ~Poller() override {
    stop.store(true, std::memory_order_relaxed);
    thread.join();
  }
  int step() override { return 1; }
  std::atomic<bool> stop{false};
  long total = 0;
  std::thread thread;
};

int main() {
  Poller poller;
  poller.start();
  std::this_thread::yield();
}
