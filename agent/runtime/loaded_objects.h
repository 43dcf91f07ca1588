// What the runtime learns from the dynamic loader's list. Each call takes the loader's lock, so
// they are for start-up, and for where the program has just taken that lock itself.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

namespace racehive::runtime {

struct LoadedObject {
  // The address of its ELF header.
  uintptr_t base = 0;
  uintptr_t size = 0;
  // Empty for the executable.
  const char* path = nullptr;
  const uint8_t* unwind_index = nullptr;
  // The start of its GNU build id.
  uint64_t id = 0;
};

LoadedObject ObjectAt(const void* address);

// Another copy of the runtime that has started, or null.
const Module* FindStartedModule();

// Whether a prebuilt library that dlopen has loaded, by this handle or as its dependency, names a
// function that trusts its callers to have hooks.
bool BringsUnseenCaller(const void* handle);

}  // namespace racehive::runtime
