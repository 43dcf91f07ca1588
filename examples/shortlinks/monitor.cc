#include "monitor.h"

#include <chrono>
#include <string>

#include "log.h"

using namespace std::chrono_literals;

Monitor::Monitor() : thread_([this] { Check(); }) {}

Monitor::~Monitor() { thread_.join(); }

void Monitor::Ready(int workers) {
  workers_ = workers;
  Log("ready");
}

void Monitor::Check() {
  std::this_thread::sleep_for(10ms);
  Log("checking health");
  const int workers = workers_;
  Log(workers > 0 ? std::to_string(workers) + " workers are up" : "no worker is up");
}
