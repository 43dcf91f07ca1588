#include "agent/runtime/window.h"

#include <atomic>
#include <span>

namespace racehive::runtime {
namespace {

void SetHooks(uint8_t on) {
  Process& process = TheProcess();
  for (const LoadedModule& module : std::span(process.modules, process.module_count.load())) {
    if (module.size.get() != 0) std::atomic_ref(*module.tracking).store(on);
  }
}

}  // namespace

// The hooks are on for the whole of an open window, and a little longer at each end.

void OpenWindow() {
  const Locked locked(TheLife().lock);
  if (IsOpen(CurrentWindow())) return;
  SetHooks(1);
  TheLife().tracking.window.fetch_add(1);
}

void CloseWindow() {
  const Locked locked(TheLife().lock);
  if (IsOpen(CurrentWindow())) TheLife().tracking.window.fetch_add(1);
  SetHooks(0);
}

}  // namespace racehive::runtime
