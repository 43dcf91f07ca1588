#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"

namespace racehive {

// Owns a file descriptor.
class Descriptor {
 public:
  // Adds O_CLOEXEC. A file that this creates is for its owner only. Errors name the path.
  static absl::StatusOr<Descriptor> Open(const std::filesystem::path& path, int flags) {
    const int number = open(path.c_str(), flags | O_CLOEXEC, 0600);
    if (number < 0) return absl::ErrnoToStatus(errno, path.string());
    return Descriptor(number);
  }

  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  // Negative if there is none.
  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace racehive
