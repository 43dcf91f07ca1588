// Each line that ends in a count breaks a confinement so many times in one execution. None races.
#include <racehive/annotations.h>

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

namespace {

struct Cache {
  std::map<int, int> entries;
  std::atomic<int> users;
  char name[16];
  long hits;
};

struct Job {
  int input;
  int output;
};

std::mutex mutex;
Cache cache;

void Count(int times) {
  for (int i = 0; i < times; ++i) {
    const std::lock_guard lock(mutex);
    cache.hits += i;  // 37 times
  }
}

void Intrude() {
  Count(37);
  const std::lock_guard lock(mutex);
  cache.entries.emplace(1, 2);      // 1 time
  cache.users.fetch_add(1);         // 1 time
  std::strcpy(cache.name, "mine");  // 1 time
}

int Misuse() {
  auto* job = new Job{1, 0};
  RACEHIVE_CONFINE(job);
  RACEHIVE_HAND_OVER(job);
  job->input = 2;  // 1 time
  std::thread([job] {
    RACEHIVE_CONFINE(job);
    job->output = job->input;
  }).join();
  const int output = job->output;  // 1 time
  RACEHIVE_CONFINE(job);           // 1 time
  std::thread([job] {
    delete job;  // 1 time
  }).join();
  return output;
}

void OnlyOneField() {
  Job job{};
  RACEHIVE_CONFINE(&job.output);
  std::thread([&job] {
    job.input = 3;
    job.output = 3;  // 1 time
  }).join();
}

}  // namespace

int main() {
  RACEHIVE_CONFINE(&cache);
  // A second thread has run, and the site is hot, before the one access that matters.
  std::thread([] {}).join();
  Count(200'000);
  std::thread(Intrude).join();
  OnlyOneField();
  return Misuse() - 2;
}
