#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

struct Store {
  void Put(int key, std::string value) {
    std::unique_lock lock(names_mutex);
    names[key] = std::move(value); // SAFE
  }
  std::string Get(int key) {
    std::shared_lock lock(names_mutex);
    const auto found = names.find(key); // SAFE
    return found == names.end() ? "" : found->second; // SAFE
  }
  void Step() {
    std::unique_lock lock(mutex, std::defer_lock);
    ++deferred; // RACE a
    lock.lock();
    changed.wait_for(lock, std::chrono::seconds(1));
    order.push_back(++guarded); // SAFE
    lock.unlock();
    ++released; // RACE b
    if (std::unique_lock attempt(mutex, std::try_to_lock); attempt) ++guarded; // SAFE
    try {
      std::scoped_lock both(mutex, second);
      if (++guarded > 3) // SAFE
        throw 1;
    } catch (int) {
      ++caught; // RACE c
    }
  }

  std::mutex mutex, second;
  std::shared_mutex names_mutex;
  std::condition_variable changed;
  std::unordered_map<int, std::string> names;
  std::vector<long> order;
  long deferred = 0, guarded = 0, released = 0, caught = 0;
};

static long limit, lazy, detached;
static long Settings() {
  static std::once_flag once;
  std::call_once(once, [] { limit = 5; }); // SAFE
  static const long doubled = limit * 2; // SAFE
  static long calls = doubled;
  ++calls; // RACE d NAME Settings::calls
  return doubled + limit; // SAFE
}

static void Use(Store* store) {
  store->Put(1, store->Get(2));
  store->Step();
  Settings();
}

int main() {
  {
    Store store;
    std::thread a(Use, &store), b(Use, &store);
    Use(&store);
    a.join();
    b.join();
    store.guarded = 0; // SAFE
  }
  std::thread([] { detached = 1; }).detach(); // RACE e
  return detached + lazy; // RACE e
}
