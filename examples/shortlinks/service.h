#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "store.h"

// Answers "shorten URL" and "resolve CODE" on a pool of workers.
class Service {
 public:
  Service(Store& store, int workers);
  // Answers what is still waiting.
  ~Service();

  void Submit(const std::string& line);

 private:
  // Belongs to one thread at a time: the one that fills it in, and then the worker that takes it.
  struct Request {
    int number = 0;
    std::string line;
    Request* next = nullptr;
  };

  struct Worker {
    std::thread thread;
    // Only its own thread counts here.
    int misses = 0;
  };

  Request* Take();
  void Work(Worker& worker);
  std::string Answer(const std::string& line);

  Store& store_;
  int submitted_ = 0;
  long answered_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  Request* first_ = nullptr;
  Request* last_ = nullptr;
  bool closing_ = false;
  std::vector<Worker> workers_;
};
