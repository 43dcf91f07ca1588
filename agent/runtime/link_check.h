// Whether a module was linked as its analysis and its compilation assumed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agent/runtime/abi.h"

#pragma GCC visibility push(hidden)
extern "C" {
[[gnu::weak]] extern const char *const __start_racehive_units[], *const __stop_racehive_units[];
[[gnu::weak]] extern const char *const __start_racehive_inline[], *const __stop_racehive_inline[];
}
#pragma GCC visibility pop

namespace racehive::abi {

// If so, calls that have no hook may synchronise unseen.
inline bool ReachesUnhookedCode() {
  const auto is_missing = [](const char* unit) { return unit == nullptr; };
  const auto is_foreign = [](const char* entry) {
    return __builtin_memcmp(entry - sizeof(kSignature), &kSignature, sizeof(kSignature)) != 0;
  };
  return std::any_of(__start_racehive_units, __stop_racehive_units, is_missing) ||
         std::any_of(__start_racehive_inline, __stop_racehive_inline, is_foreign);
}

}  // namespace racehive::abi
