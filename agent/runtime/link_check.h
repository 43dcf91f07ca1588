// Whether a module was linked as its analysis and its compilation assumed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "agent/runtime/abi.h"

#pragma GCC visibility push(hidden)
extern "C" {
[[gnu::weak]] extern const char *const __start_racehive_units[], *const __stop_racehive_units[];
[[gnu::weak]] extern const char *const __start_racehive_inline[], *const __stop_racehive_inline[];
[[gnu::weak]] extern uint64_t __start_racehive_trusting[], __stop_racehive_trusting[];
[[gnu::weak]] extern const char __racehive_called_unseen[];
}
#pragma GCC visibility pop

namespace racehive::abi {

// If so, calls that have no hook may synchronise unseen.
inline bool ReachesUnhookedCode() {
  const auto is_missing = [](const char* unit) { return unit == nullptr; };
  const auto is_foreign = [](const char* entry) {
    return __builtin_memcmp(entry - sizeof(kSignature), &kSignature, sizeof(kSignature)) != 0;
  };
  return __racehive_called_unseen != nullptr ||
         std::any_of(__start_racehive_units, __stop_racehive_units, is_missing) ||
         std::any_of(__start_racehive_inline, __stop_racehive_inline, is_foreign);
}

// The models say what these do, also where they call a replacement such as the program's malloc.
inline bool IsSystemLibrary(std::string_view path) {
  static constexpr std::string_view kPrefixes[] = {"libc.",  "libm.",    "libm-",     "libstdc++.",
                                                   "libgcc", "ld-linux", "linux-vdso"};
  path.remove_prefix(path.rfind('/') + 1);
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return path.starts_with(prefix); });
}

}  // namespace racehive::abi
