#pragma once

#include <thread>

// Reports once whether the service came up.
class Monitor {
 public:
  Monitor();
  ~Monitor();

  void Ready(int workers);

 private:
  void Check();

  int workers_ = 0;
  std::thread thread_;
};
