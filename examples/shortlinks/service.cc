#include "service.h"

#include <chrono>
#include <cstdio>

#include "log.h"

using namespace std::chrono_literals;

Service::Service(Store& store, int workers) : store_(store), workers_(workers) {
  for (Worker& worker : workers_) worker.thread = std::thread([this, &worker] { Work(worker); });
}

Service::~Service() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  int misses = 0;
  for (Worker& worker : workers_) {
    worker.thread.join();
    misses += worker.misses;
  }
  Log(std::to_string(answered_) + " requests, " + std::to_string(misses) + " not found");
}

void Service::Submit(const std::string& line) {
  auto* request = new Request{.line = line};
  request->number = ++submitted_;

  const std::lock_guard lock(mutex_);
  (first_ == nullptr ? first_ : last_->next) = request;
  last_ = request;
  changed_.notify_one();
}

Service::Request* Service::Take() {
  std::unique_lock lock(mutex_);
  while (first_ == nullptr && !closing_) changed_.wait(lock);
  Request* request = first_;
  if (request != nullptr) first_ = request->next;
  return request;
}

void Service::Work(Worker& worker) {
  while (Request* request = Take()) {
    const std::string answer = Answer(request->line);
    if (answer.empty()) ++worker.misses;
    std::printf("%d %s\n", request->number, answer.empty() ? "not found" : answer.c_str());
    delete request;
    // Only a statistic, so not worth a lock.
    ++answered_;
  }
}

std::string Service::Answer(const std::string& line) {
  const std::string argument = line.substr(line.find(' ') + 1);
  if (line.starts_with("shorten ")) {
    std::this_thread::sleep_for(1ms);  // Stands for checking that the page exists.
    return store_.Add(argument);
  }
  return line.starts_with("resolve ") ? store_.Find(argument) : "";
}
