#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace racehive {

// What one replica tells Prometheus. It names no project. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountCall(std::string_view method, absl::StatusCode code, absl::Duration took);
  void CountReports(size_t acknowledged, size_t refused);
  void SetBacklog(int64_t bytes);

  // In the text format.
  std::string Render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace racehive
