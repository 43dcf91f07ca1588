// The locks that a thread has taken in the current window, outermost first. They direct steering
// and inform reports. No proof rests on them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "agent/runtime/process.h"
#include "agent/runtime/stacks.h"
#include "agent/runtime/window.h"
#include "base/fingerprint.h"

namespace racehive::runtime {

inline std::span<HeldLock> HeldLocks(Thread& thread) {
  if (const uint32_t window = CurrentWindow(); thread.locks_window != window) {
    thread.locks_window = window;
    thread.lock_count = 0;
    thread.locks_name = 0;
  }
  return {thread.locks, thread.lock_count};
}

inline void AddLock(Thread& thread, uintptr_t address, bool shared, control::Frame taken) {
  if (HeldLocks(thread).size() == control::kHeldLocks) return;
  thread.locks[thread.lock_count++] = {address, taken, shared};
  thread.locks_name = 0;
}

inline void RemoveLock(Thread& thread, uintptr_t address) {
  const std::span<HeldLock> locks = HeldLocks(thread);
  for (size_t i = locks.size(); i-- > 0;) {
    if (locks[i].address != address) continue;
    for (; i + 1 < locks.size(); ++i) locks[i] = locks[i + 1];
    --thread.lock_count;
    thread.locks_name = 0;
    return;
  }
}

// In the depot, each lock is two words: where it was taken, and its address doubled, plus one if it
// is shared.
inline void NoteLocks(Thread& thread, Record& record) {
  const std::span<HeldLock> locks = HeldLocks(thread);
  if (locks.empty()) {
    if (thread.acquired.object == 0) return;
    // Half an entry: steering can pause before it, and no report calls it a lock.
    Depot::List list;
    list.depth = 1;
    list.frames[0] = FrameOf(thread.acquired.return_address);
    record.locks = TheLife().depot.Save(list);
    return;
  }
  const bool reads = Reads(record.mode);
  for (const HeldLock& lock : locks) {
    if (reads || !lock.shared)
      record.lock_bits |= 1 << Mix(lock.address + TheLife().seed.get()) % 16;
  }
  if (thread.locks_name == 0) {
    Depot::List list;
    list.depth = 0;
    for (const HeldLock& lock : locks) {
      list.frames[list.depth++] = lock.taken;
      list.frames[list.depth++] = lock.address * 2 + (lock.shared ? 1 : 0);
    }
    thread.locks_name = TheLife().depot.Save(list);
  }
  record.locks = thread.locks_name;
}

}  // namespace racehive::runtime
