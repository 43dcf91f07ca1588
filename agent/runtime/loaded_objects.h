// What the runtime learns from the dynamic loader's list. Each call takes the loader's lock, so
// they are for start-up, and for where the program has just taken that lock itself.
#pragma once

#include <cstdint>
#include <span>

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

// Sorts `names`, and returns them if the object at `address` exports one. Otherwise it is empty.
std::span<const uint64_t> IfAnyExported(const void* address, std::span<uint64_t> names);

// Whether a module exports this function, which trusts its callers to have hooks.
bool IsTrusting(const char* name);

// Whether a prebuilt object names such a function, or may look it up or load code that does. It
// checks the objects from that of a dlopen handle on, or all if `first` is null.
bool HasUnseenCaller(const void* first);

}  // namespace racehive::runtime
