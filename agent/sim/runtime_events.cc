// What the runtime in each instrumented module tells the scheduler.
#include "agent/runtime/simulation.h"
#include "agent/sim/journal.h"
#include "agent/sim/scheduler.h"
#include "agent/sim/thread_calls.h"

namespace racehive::sim {
namespace {

static_assert(static_cast<Kind>(abi::Mode::kWrite) == Kind::kWrite &&
              static_cast<Kind>(abi::Mode::kAtomicRead) == Kind::kAtomicRead &&
              static_cast<Kind>(abi::Mode::kFree) == Kind::kFree);

// The runtime's entry points save nearly every register.
Call CallFrom(const void* frame) { return {frame, 13}; }

}  // namespace
}  // namespace racehive::sim

namespace sim = racehive::sim;
namespace abi = racehive::abi;

void __racehive_sim_module(uintptr_t base, uint64_t id) {
  const bool first = !sim::IsSimulating();
  if (first && !sim::journal::Open()) return;
  sim::journal::AddModule(base, id);
  if (first) sim::StartProcess();
}

void __racehive_sim_probe(const abi::Site& site, const void* address, uint64_t size,
                          const void* frame) {
  sim::Thread* self = sim::Self();
  const auto object = reinterpret_cast<uintptr_t>(address);
  // What a call touches has been touched by the time that its size is known.
  const bool before = site.after_call == 0 || size == abi::kCallBegins;
  if (self == nullptr || !before || object < racehive::control::kPageSize) return;
  const auto kind = static_cast<sim::Kind>(site.mode);
  // The hook or the call that follows is the switch point of these.
  if (kind == sim::Kind::kAtomicRead || kind == sim::Kind::kAtomicWrite) return;
  if (site.extent != abi::Extent::kBytes) size = abi::kCallBegins;
  sim::Await(*self, {.kind = kind, .object = object, .size = size, .call = sim::CallFrom(frame)});
}

void __racehive_sim_hook(abi::Sync event, const void* object, uint64_t size, const void* frame) {
  const bool loads = event == abi::Sync::kBeforeAtomicLoad;
  if (!loads && event != abi::Sync::kBeforeAtomicStore && event != abi::Sync::kAtomicRelease)
    return;
  sim::SwitchPoint({.kind = loads ? sim::Kind::kAtomicRead : sim::Kind::kAtomicWrite,
                    .object = reinterpret_cast<uintptr_t>(object),
                    .size = loads ? size : 0,
                    .call = sim::CallFrom(frame)});
}
