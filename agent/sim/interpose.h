// Replaces functions of the C library. The names are given to the assembler, so that these
// definitions need not match the exception specifications and attributes of any one glibc.
#pragma once

#include <dlfcn.h>
#include <errno.h>

#include <atomic>
#include <cstdint>

#define RH_INTERPOSE(result, name, ...)                                                \
  extern "C" [[gnu::visibility("default")]] result Sim_##name(__VA_ARGS__) asm(#name); \
  extern "C" result Sim_##name(__VA_ARGS__)

// Exports a replacement under a second name, such as its large-file one.
#define RH_ALIAS(name, other) \
  asm(".globl " #other "\n.type " #other ", @function\n.set " #other ", " #name)

// Takes the brackets off a list that was passed to a macro.
#define RH_UNWRAP(...) __VA_ARGS__

// The function that a replacement hides.
#define RH_REAL(name) RH_REAL_VERSION(name, nullptr)
#define RH_REAL_VERSION(name, version) (::racehive::sim::Hidden<(&Sim_##name)>(#name, version))

namespace racehive::sim {

// What the C library returns for an error number, where zero is success.
inline int Finish(int error) { return error == 0 ? 0 : (errno = error, -1); }

// The same for the result of a raw system call.
inline int64_t WithErrno(int64_t result) {
  return result >= 0 ? result : Finish(static_cast<int>(-result));
}

// `version` is for the few functions whose oldest form dlsym may pick.
template <auto kReplacement>
decltype(kReplacement) Hidden(const char* name, const char* version) {
  static constinit std::atomic<void*> known = nullptr;
  void* function = known.load(std::memory_order_relaxed);
  if (function == nullptr) {
    function = version != nullptr ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
    known.store(function, std::memory_order_relaxed);
  }
  return reinterpret_cast<decltype(kReplacement)>(function);
}

}  // namespace racehive::sim
