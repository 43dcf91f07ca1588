// The start and the end of one copy of the runtime.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <span>

#include "agent/runtime/arming.h"
#include "agent/runtime/control_mapping.h"
#include "agent/runtime/handover.h"
#include "agent/runtime/heap_blocks.h"
#include "agent/runtime/link_check.h"
#include "agent/runtime/loaded_objects.h"
#include "agent/runtime/process.h"
#include "agent/runtime/simulation.h"
#include "agent/runtime/visit.h"
#include "agent/runtime/window.h"

// The runtime is linked last, so this page aligns the flags and rounds them up to whole pages.
asm(R"(
  .pushsection racehive_flags, "awR", @progbits
  .balign 4096
  .zero 1
  .popsection
)");

#pragma GCC visibility push(hidden)
extern "C" {
extern uint8_t __start_racehive_flags[], __stop_racehive_flags[];
[[gnu::weak]] extern const uint64_t __start_racehive_build[], __stop_racehive_build[];

uint8_t __racehive_tracking;
}
#pragma GCC visibility pop

namespace racehive::runtime {

Module __racehive_module;

namespace {

void CopyPath(const LoadedObject& object, control::Module& name) {
  const char* path = object.path[0] == '\0' ? "/proc/self/exe" : object.path;
  char resolved[PATH_MAX];
  if (realpath(path, resolved) != nullptr && strlen(resolved) < sizeof(name.path)) {
    __builtin_memcpy(name.path, resolved, strlen(resolved) + 1);
  }
}

// A module that is loaded again gets its old place. Returns `kModules` if there is no room.
uint32_t PlaceFor(Process& process, uint64_t id, uint32_t flag_bytes) {
  const uint32_t count = process.module_count.load();
  for (uint32_t index = 0; index < count; ++index) {
    if (process.names[index].id == id && process.modules[index].size.get() == 0) return index;
  }
  if (count < control::kModules) {
    process.modules[count].flag_offset = process.flag_bytes;
    const uint32_t whole_pages = flag_bytes / control::kPageSize * control::kPageSize;
    process.flag_bytes = std::min(process.flag_bytes + whole_pages, control::kFlagBytes);
  }
  return count;
}

bool Register(Process& process) {
  const LoadedObject object = ObjectAt(&__racehive_module);
  const std::span builds(__start_racehive_build, __stop_racehive_build);
  control::Module name = {.id = object.id, .build = builds.empty() ? 0 : builds.front()};
  CopyPath(object, name);
  const auto flag_bytes = static_cast<uint32_t>(__stop_racehive_flags - __start_racehive_flags);
  const std::span<const uint64_t> trusting =
      IfAnyExported(&__racehive_module, {__start_racehive_trusting, __stop_racehive_trusting});

  const Locked locked(process.life.lock);
  const uint32_t index = PlaceFor(process, object.id, flag_bytes);
  if (index == control::kModules) return false;
  LoadedModule& module = process.modules[index];
  module.base = object.base;
  module.unwind_index = object.unwind_index;
  module.tracking = &__racehive_tracking;
  module.flags = __start_racehive_flags;
  module.flag_bytes = flag_bytes;
  module.trusting = trusting;
  module.size.set(object.size);
  process.names[index] = name;
  process.module_count.store(std::max(index + 1, process.module_count.load()));
  __racehive_module.index = index;
  __racehive_module.process = &process;
  __racehive_tracking = IsOpen(CurrentWindow());
  LoseEvent();
  if (process.life.slot.load() != nullptr) ShowModule(process, index);
  return true;
}

// The link saw neither the libraries that prebuilt ones depend on, nor what any of them looks up.
bool IsCalledUnseen(const Process& process) {
  return !process.modules[__racehive_module.index].trusting.empty() && HasUnseenCaller(nullptr);
}

int64_t CostOfClock() {
  uint64_t least = UINT64_MAX;
  for (int i = 0; i < 4; ++i) {
    const uint64_t before = control::Ticks();
    least = std::min(least, control::Ticks() - before);
  }
  return static_cast<int64_t>(least);
}

void Start() {
  const int saved_errno = errno;
  const uint64_t start = control::Ticks();
  // All modules take part or none does: one without hooks would hide synchronisation.
  const Module* other = FindStartedModule();
  Process* process = other != nullptr ? other->process : OpenProcess();
  __racehive_module.started = true;
  if (process != nullptr) {
    if (other == nullptr) {
      LearnAllocator(*process);
      process->clock_ticks = CostOfClock();
    }
    const bool registered = Register(*process);
    if (!registered || abi::ReachesUnhookedCode() || IsCalledUnseen(*process)) {
      process->blind.set(true);
    }
    __racehive_module.started = registered;
    if (registered) {
      // Unmapping at exit costs as much again.
      process->header().allowed_ticks.fetch_sub(2 * static_cast<int64_t>(control::Ticks() - start));
      if (const Visit visit(Visit::kRare); visit) BeginOwnRound();
      if (__racehive_sim_module != nullptr) {
        const uint32_t index = __racehive_module.index;
        __racehive_sim_module(process->modules[index].base, process->names[index].id);
      }
    }
  }
  errno = saved_errno;
}

void Stop() {
  if (__racehive_module.process == nullptr) return;
  if (Thread* thread = KnownThread(); thread != nullptr && thread->handover != nullptr) {
    MoveOn(*thread);
  }
  Process& process = TheProcess();
  if (control::Slot* slot = process.life.slot.load()) {
    slot->cpu_micros.store(NowMicros(CLOCK_PROCESS_CPUTIME_ID));
  }
  LoadedModule& module = process.modules[__racehive_module.index];
  // The executable is never unloaded, and its threads may still race while it exits.
  if (ObjectAt(&__racehive_module).path[0] == '\0') return;
  const Locked locked(process.life.lock);
  module.size.set(0);
  // At exit the code may still run, and nobody will set this flag for it again.
  __racehive_tracking = 1;
}

// Before the module's own constructors, and after its destructors.
[[gnu::used, gnu::section(".init_array.00001")]] void (*const kStart)() = Start;
[[gnu::used, gnu::section(".fini_array.00001")]] void (*const kStop)() = Stop;

}  // namespace
}  // namespace racehive::runtime
