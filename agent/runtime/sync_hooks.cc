// What each synchronisation event does to a thread.
#include <algorithm>
#include <utility>

#include "agent/runtime/barriers.h"
#include "agent/runtime/forgetting.h"
#include "agent/runtime/handover.h"
#include "agent/runtime/heap_blocks.h"
#include "agent/runtime/held_locks.h"
#include "agent/runtime/ordering.h"
#include "agent/runtime/simulation.h"
#include "agent/runtime/stacks.h"
#include "agent/runtime/steering.h"
#include "agent/runtime/visit.h"

namespace racehive::runtime {
namespace {

using abi::Sync;

// Relaxed operations have no hook, so the fence may pair with any release that has happened.
void AcquireFence(Thread& thread) {
  const uint32_t lanes = LanesInUse();
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const uint32_t current = TheLife().threads.epochs[lane].load();
    if (current != 0) thread.history.possible.Raise(lane, current - 1);
  }
}

bool Releases(Sync event) {
  using enum Sync;
  return event == kUnlock || event == kRelease || event == kAtomicRelease || event == kSend ||
         (event >= kFree && event <= kFenceRelease) || event == kIntoUnknown;
}

void Apply(Visit& visit, Sync event, Reach reach, const void* object, uint64_t size,
           uintptr_t return_address) {
  Thread& thread = visit.thread();
  Tracking& tracking = TheLife().tracking;
  const auto address = reinterpret_cast<uintptr_t>(object);
  thread.hook_window = CurrentWindow();
  const uintptr_t released = std::exchange(thread.barrier, 0);
  if (thread.delayed.task != nullptr && Releases(event)) PauseBeforeRelease(visit);
  if (thread.acquired.object == address && Releases(event)) thread.acquired = {};
  switch (event) {
    case Sync::kBeforeLock:
      thread.barrier = released;
      return PauseBeforeLock(visit, FrameOf(return_address));
    case Sync::kLocked:
    case Sync::kLockedShared:
      AddLock(thread, address, event == Sync::kLockedShared, FrameOf(return_address));
      return Acquire(thread, ObjectAt(address), reach);
    case Sync::kAcquire:
      if (released == address) return LeaveBarrier(thread, address, reach);
      thread.acquired = {address, return_address};
      return Acquire(thread, ObjectAt(address), reach);
    case Sync::kRelease:
      Release(thread, ObjectAt(address), reach);
      return ArriveAtBarrier(thread, address);
    case Sync::kAtomicAcquire:
      thread.acquired = {address, return_address};
      ForEachObject(address, size, [&](SyncObject& each) { Acquire(thread, each, reach); });
      return tracking.fences.AddTo(thread.history.possible, LanesInUse());
    case Sync::kUnlock:
      RemoveLock(thread, address);
      return Release(thread, ObjectAt(address), reach);
    case Sync::kAtomicRelease:
      return ForEachObject(address, size, [&](SyncObject& each) { Release(thread, each, reach); });
    case Sync::kJoined:
      return Join(thread, address);
    case Sync::kAllocatedString:
    case Sync::kAllocated:
      return Forget(address, RenewedSize(event, object, size));
    case Sync::kFreeMallocBlock:
    case Sync::kFreeNewBlock:
    case Sync::kFree:
      Forget(address, RenewedSize(event, object, size), /*keep_free=*/true);
      // Unknown code may be the next to allocate it.
      return ReleaseToUnknown(thread);
    case Sync::kFenceRelease:
      // Any later acquire may read from a relaxed store that follows.
      ReleaseToUnknown(thread);
      tracking.fences.Absorb(thread.history.seen, LanesInUse());
      return tracking.fences.Absorb(thread.history.possible, LanesInUse());
    case Sync::kFenceAcquire:
      return AcquireFence(thread);
    case Sync::kSend:
      return Release(thread, tracking.kernel, Reach::kAnyCode);
    case Sync::kReceive:
      return Acquire(thread, tracking.kernel, Reach::kAnyCode);
    case Sync::kIntoUnknown:
      return ReleaseToUnknown(thread);
    case Sync::kFromUnknown:
      return AcquireFromUnknown(thread);
    case Sync::kBeforeAtomicLoad:
    case Sync::kBeforeAtomicStore:
      return;
  }
}

struct Once {
  void* control;
  void (*routine)();
  uint32_t privacy;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local const Once* pending_once = nullptr;

void RunOnce() {
  const Once once = *pending_once;
  // An earlier attempt may have thrown.
  __racehive_sync(static_cast<uint32_t>(Sync::kFenceAcquire), nullptr, 0);
  once.routine();
  __racehive_sync(static_cast<uint32_t>(Sync::kRelease) | once.privacy, once.control, 0);
}

}  // namespace
}  // namespace racehive::runtime

namespace runtime = racehive::runtime;
using racehive::abi::Sync;

void __racehive_sync(uint32_t event, const void* object, uint64_t size) {
  const auto kind = static_cast<Sync>(event & ~racehive::abi::kPrivate);
  if (object == nullptr && kind < Sync::kFenceRelease) return;
  if (__racehive_sim_hook != nullptr) {
    __racehive_sim_hook(kind, object, size, __builtin_frame_address(0));
  }
  if (kind == Sync::kBeforeAtomicLoad || kind == Sync::kBeforeAtomicStore) return;
  if (kind == Sync::kBeforeLock && !runtime::TheLife().steering.before_locks.get()) return;
  if (!runtime::IsOpen(runtime::CurrentWindow())) return;
  runtime::Visit visit(runtime::Visit::kHook);
  if (!visit) return runtime::LoseEvent();
  if (visit.thread().handover != nullptr && runtime::ShowsProgress(visit.thread(), kind)) {
    runtime::MoveOn(visit.thread());
  }
  const auto reach = (event & racehive::abi::kPrivate) != 0 ? runtime::Reach::kKnownCodeOnly
                                                            : runtime::Reach::kAnyCode;
  runtime::Apply(visit, kind, reach, object, size,
                 reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

int __racehive_once(void* control, void (*routine)(), int (*once)(void*, void (*)()),
                    uint32_t privacy) {
  if (runtime::__racehive_module.process == nullptr) return once(control, routine);
  const runtime::Once pending = {control, routine, privacy};
  runtime::pending_once = &pending;
  const int result = once(control, runtime::RunOnce);
  __racehive_sync(static_cast<uint32_t>(Sync::kAcquire) | privacy, control, 0);
  return result;
}
