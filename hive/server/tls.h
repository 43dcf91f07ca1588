#pragma once

#include <string>

namespace racehive {

// Both in PEM form.
struct TlsIdentity {
  std::string certificates;
  std::string key;
};

}  // namespace racehive
