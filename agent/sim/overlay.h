// A private copy-on-write view of the file system, in a folder that is thrown away after the run:
//
//   upper/PATH    what has been written at PATH
//   gone/HASH     the real file or folder whose path has this hash is removed
//   list/N/PATH   the names in a folder that is partly real, for one listing
//
// It has no other state, so every process of the run shares it, instrumented or not.
#pragma once

#include <limits.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <cstdint>

namespace racehive::sim::overlay {

enum class Use : uint8_t {
  kRead,
  kList,
  // It is copied into the overlay first.
  kChange,
  // The same, but it need not exist.
  kChangeOrCreate,
  // The same, but the old contents are not copied.
  kReplace,
  kCreate,
};

Use UseOfOpen(int flags);

bool IsOn();
// Whether a real path is inside the overlay's folder.
bool Holds(const char* real_path);

// Where a call should go for the path that the program gave it.
class Path {
 public:
  Path(int folder, const char* path, Use use, bool follow = true);

  // Zero, or the errno with which the call must fail.
  int error() const { return error_; }
  // Relative to the same folder as before, if it is relative.
  const char* get() const { return result_; }

 private:
  const char* result_;
  int error_ = 0;
  char text_[PATH_MAX];
};

// The same for a socket's address.
class SocketAddress {
 public:
  SocketAddress(const sockaddr* address, socklen_t size, Use use);
  SocketAddress(const SocketAddress&) = delete;
  SocketAddress& operator=(const SocketAddress&) = delete;
  ~SocketAddress();

  int error() const { return error_; }
  const sockaddr* get() const { return address_; }
  socklen_t size() const { return size_; }

 private:
  const sockaddr* address_;
  socklen_t size_;
  int error_ = 0;
  int folder_ = -1;
  sockaddr_un mapped_{};
};

// These return zero or an errno.
int Remove(int folder, const char* path, bool is_folder);
int Rename(int old_folder, const char* old_path, int new_folder, const char* new_path,
           unsigned flags);

// Turns a real path inside the overlay into the one that the program knows.
void Disguise(char* path);

}  // namespace racehive::sim::overlay
