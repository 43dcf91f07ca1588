#pragma once

#include <string>

#include "base/address.h"

namespace racehive {

// Where a hive is, and how to be let in.
struct HiveAccess {
  Address address;
  std::string token;
  bool tls = false;
  // In PEM form. Empty: those of the system.
  std::string trusted_certificates;
};

}  // namespace racehive
