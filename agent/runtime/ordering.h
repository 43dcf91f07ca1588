// How synchronisation moves history between threads.
//
// Unknown code is taken to release to one object whenever it is entered, and to acquire from it
// whenever it is left. Order that passes through that object is only possible, never seen. Since
// unknown code may also use any object that it can reach, those are tied to it in the same way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "agent/runtime/process.h"

namespace racehive::runtime {

enum class Reach : bool { kAnyCode, kKnownCodeOnly };

inline constexpr uintptr_t kObjectBytes = 4;

inline SyncObject& ObjectAt(uintptr_t address) {
  Tracking& tracking = TheLife().tracking;
  return tracking.objects[address / kObjectBytes % std::size(tracking.objects)];
}

// A wide atomic operation also synchronises with narrow ones on its parts.
template <typename Use>
void ForEachObject(uintptr_t address, uint64_t size, Use use) {
  for (uint64_t offset = 0; offset < size; offset += kObjectBytes) use(ObjectAt(address + offset));
}

// A thread is counted before it has an epoch, so no clock has anything in a later lane.
inline uint32_t LanesInUse() { return std::min(TheLife().threads.met.get() + 1, kLanes); }

// Makes the thread's accesses so far part of its history, and keeps later ones out of it.
inline void EndEpoch(Thread& thread) {
  if (!thread.accessed) return;
  thread.accessed = false;
  thread.history.seen.Raise(thread.lane(), thread.epoch);
  thread.history.lineage.Raise(thread.lane(), thread.epoch);
  thread.epoch = TheLife().threads.epochs[thread.lane()].fetch_add(1) + 1;
  if (thread.epoch > INT32_MAX) TheProcess().blind.set(true);
}

inline void ReleaseToUnknown(Thread& thread) {
  EndEpoch(thread);
  const uint32_t lanes = LanesInUse();
  TheLife().tracking.unknown.Absorb(thread.history.seen, lanes);
  TheLife().tracking.unknown.Absorb(thread.history.possible, lanes);
}

inline void AcquireFromUnknown(Thread& thread) {
  TheLife().tracking.unknown.AddTo(thread.history.possible, LanesInUse());
}

inline void Release(Thread& thread, SyncObject& object, Reach reach) {
  EndEpoch(thread);
  const uint32_t lanes = LanesInUse();
  object.seen.Absorb(thread.history.seen, lanes);
  object.possible.Absorb(thread.history.possible, lanes);
  if (reach == Reach::kAnyCode) ReleaseToUnknown(thread);
}

inline void Acquire(Thread& thread, const SyncObject& object, Reach reach) {
  const uint32_t lanes = LanesInUse();
  object.seen.AddTo(thread.history.seen, lanes);
  object.possible.AddTo(thread.history.possible, lanes);
  if (reach == Reach::kAnyCode) AcquireFromUnknown(thread);
}

}  // namespace racehive::runtime
