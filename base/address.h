#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace racehive {

struct Address {
  // A name or a number, without brackets.
  std::string host;
  uint16_t port = 0;

  // From HOST:PORT or [IPV6]:PORT.
  static absl::StatusOr<Address> Parse(std::string_view text);

  // Whether what is sent there stays on this machine. No name is looked up.
  bool IsLoopback() const;
  std::string ToString() const;
};

}  // namespace racehive
