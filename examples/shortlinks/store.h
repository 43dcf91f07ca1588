#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

// The links, by their short codes. Thread-safe.
class Store {
 public:
  std::string Add(const std::string& url);
  // Empty for a code that is unknown or has expired.
  std::string Find(const std::string& code);
  void Expire(std::chrono::seconds age);

 private:
  struct Link {
    std::string url;
    std::chrono::steady_clock::time_point added;
  };

  std::mutex mutex_;
  std::map<std::string, Link> links_;
  int last_code_ = 0;
};
