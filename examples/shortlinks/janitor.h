#pragma once

#include <atomic>
#include <thread>

#include "store.h"

// Removes old links in the background.
class Janitor {
 public:
  Janitor();
  ~Janitor();

  void Attach(Store* store);

 private:
  void Run();

  Store* store_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};
