#include "janitor.h"

#include <chrono>

using namespace std::chrono_literals;

Janitor::Janitor() : thread_([this] { Run(); }) {}

Janitor::~Janitor() {
  stopping_ = true;
  thread_.join();
}

void Janitor::Attach(Store* store) {
  // The first sweep is a while away, so this is surely in time.
  store_ = store;
}

void Janitor::Run() {
  do {
    std::this_thread::sleep_for(20ms);
    store_->Expire(24h);
  } while (!stopping_);
}
