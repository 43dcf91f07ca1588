// Vector clocks of a fixed width. Threads beyond it share lanes, and objects beyond the table's
// size share clocks. Sharing only ever adds order, so it may hide a race but never invents one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace racehive::runtime {

inline constexpr uint32_t kLanes = 32;

// One thread's own. Each operation looks at the first `lanes` only.
struct Clock {
  void Join(const Clock& other) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) Raise(lane, other.epochs[lane]);
  }
  void Raise(uint32_t lane, uint32_t epoch) { epochs[lane] = std::max(epochs[lane], epoch); }

  uint32_t epochs[kLanes];
};

// A synchronisation object's. It only grows, so it needs no lock: the program's own
// synchronisation carries a release to the acquire that follows it.
class SharedClock {
 public:
  void Absorb(const Clock& clock, uint32_t lanes) {
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      uint32_t known = epochs_[lane].load(std::memory_order_relaxed);
      while (known < clock.epochs[lane] &&
             !epochs_[lane].compare_exchange_weak(known, clock.epochs[lane])) {
      }
    }
  }

  void AddTo(Clock& clock, uint32_t lanes) const {
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      clock.Raise(lane, epochs_[lane].load(std::memory_order_relaxed));
    }
  }

 private:
  std::atomic<uint32_t> epochs_[kLanes];
};

// What has happened before a thread's present.
struct History {
  void Join(const History& other) {
    seen.Join(other.seen);
    possible.Join(other.possible);
    lineage.Join(other.lineage);
  }

  // Through synchronisation that was observed.
  Clock seen;
  // Besides that, through what unknown code may have done.
  Clock possible;
  // Through starts, joins and barriers, which no schedule changes.
  Clock lineage;
};

struct SyncObject {
  SharedClock seen;
  SharedClock possible;
};

}  // namespace racehive::runtime
