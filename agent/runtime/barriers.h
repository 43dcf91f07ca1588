// A release that is followed at once by an acquire of the same object is taken for a barrier.
//
// A quick thread may reach the next wait before a slow one has woken from this one, so the object's
// clock would order work that no barrier orders. Only what the clock held when the first thread
// woke counts as seen. The rest stays possible, so a wrong guess here accuses nobody.
#pragma once

#include <cstdint>
#include <iterator>

#include "agent/runtime/ordering.h"

namespace racehive::runtime {

inline Barrier& BarrierAt(uintptr_t address) {
  Tracking& tracking = TheLife().tracking;
  return tracking.barriers[address / 4 % std::size(tracking.barriers)];
}

// After the thread's release.
inline void ArriveAtBarrier(Thread& thread, uintptr_t address) {
  Barrier& barrier = BarrierAt(address);
  barrier.arrived.Absorb(thread.history.lineage, LanesInUse());
  thread.barrier = address;
  thread.barrier_phase = barrier.phase.load();
}

inline void LeaveBarrier(Thread& thread, uintptr_t address, Reach reach) {
  Barrier& barrier = BarrierAt(address);
  const SyncObject& object = ObjectAt(address);
  const uint32_t lanes = LanesInUse();
  if (uint32_t phase = thread.barrier_phase; barrier.phase.load() == phase) {
    Clock seen = {};
    Clock lineage = {};
    object.seen.AddTo(seen, lanes);
    barrier.arrived.AddTo(lineage, lanes);
    barrier.seen.Absorb(seen, lanes);
    barrier.lineage.Absorb(lineage, lanes);
    barrier.phase.compare_exchange_strong(phase, phase + 1);
  }
  barrier.seen.AddTo(thread.history.seen, lanes);
  barrier.lineage.AddTo(thread.history.lineage, lanes);
  object.seen.AddTo(thread.history.possible, lanes);
  object.possible.AddTo(thread.history.possible, lanes);
  if (reach == Reach::kAnyCode) AcquireFromUnknown(thread);
}

}  // namespace racehive::runtime
