#include "agent/runtime/detector.h"

#include <algorithm>
#include <bit>

#include "agent/runtime/evidence.h"
#include "agent/runtime/window.h"
#include "base/fingerprint.h"

namespace racehive::runtime {
namespace {

using control::EventKind;

// A long range is compared in full, but recorded only at its start.
constexpr uintptr_t kRecordedGranules = 8;
constexpr uintptr_t kRecordedGranulesIfRare = 256;
// Occurrences of a race, beyond its first few, that are checked for new stacks.
constexpr uint32_t kCheckedEvery = 64;

// Whether the earlier record was certainly made before the arrival's call began.
bool PrecedesCall(const Record& earlier, const Arrival& arrival) {
  const uint64_t began = arrival.visit.thread().call_ticks >> control::kGapShift;
  const uint64_t length = (arrival.visit.start_ticks() >> control::kGapShift) - began;
  return length < (1U << 30) &&
         static_cast<int32_t>(static_cast<uint32_t>(began) - earlier.time) > 1;
}

EventKind Classify(const Record& earlier, const Arrival& arrival) {
  const Record& later = arrival.access.record;
  const History& history = arrival.visit.thread().history;
  const uint32_t lane = earlier.thread % kLanes;
  if (earlier.epoch <= history.lineage.epochs[lane] || (earlier.lock_bits & later.lock_bits) != 0) {
    return EventKind::kGuarded;
  }
  const uint32_t window = CurrentWindow();
  if (!IsOpen(window) || earlier.window != window || later.window != window) {
    return EventKind::kUntracked;
  }
  if (earlier.epoch <= history.seen.epochs[lane]) {
    // Otherwise a common lock may be what ordered them.
    return earlier.knows_locks && later.knows_locks ? EventKind::kOrdered : EventKind::kUntracked;
  }
  // What looks like a use after a free may follow an allocation that had no hook.
  const bool doubtful = earlier.epoch <= history.possible.epochs[lane] ||
                        !TheProcess().sees_all_order() || earlier.mode == abi::Mode::kFree ||
                        earlier.late || (later.late && !PrecedesCall(earlier, arrival));
  return doubtful ? EventKind::kSuspected : EventKind::kRaced;
}

uint8_t MaskOf(const Access& access, uintptr_t granule) {
  const uintptr_t start = granule << AccessTable::kGranuleShift;
  const uintptr_t from = std::max(access.address, start) - start;
  const uintptr_t to = std::min(access.address + access.size, start + 8) - start;
  return (1U << to) - (1U << from);
}

void Compare(Arrival& arrival, const AccessTable::Cell& cell, uintptr_t granule, uint8_t mask) {
  const Record& later = arrival.access.record;
  // A free covers the block's padding too, which the next allocation does not renew.
  const bool inside_free = later.mode == abi::Mode::kFree &&
                           granule != arrival.access.address >> AccessTable::kGranuleShift;
  for (const Record& earlier : cell.records) {
    if ((earlier.mask & mask) == 0 || earlier.thread == later.thread ||
        !Conflict(earlier.mode, later.mode) || (inside_free && earlier.mode == abi::Mode::kFree)) {
      continue;
    }
    const EventKind outcome = Classify(earlier, arrival);
    const uint32_t count = ReportPair(outcome, earlier, later);
    if (outcome != EventKind::kRaced) continue;
    if (count < kCheckedEvery || count % kCheckedEvery == 0) {
      arrival.NeedStack();
      ReportRace(control::Proof::kHappensBefore, earlier, std::popcount(earlier.mask), later,
                 arrival.access.size);
    }
  }
}

// The two outcomes of a compare-and-swap share a site, but are not the same access.
bool IsRepeat(const Record& old, const Record& record) {
  return old.thread == record.thread && old.site == record.site && old.mode == record.mode;
}

// Which record a new one replaces: the one with the least worth. That of another site has at least
// this much.
constexpr uint32_t kWorthKeeping = 10;

uint32_t Worth(const Record& old, const Record& record) {
  if (IsRepeat(old, record) && (old.mask & ~record.mask) == 0) {
    return 0;
  }
  if (old.thread == 0) return 1;
  // Chance breaks ties, so that over many visits every pair of sites gets to meet.
  const uint32_t chance = (record.time + old.site * 7U + old.thread) * 0x9e3779b1 >> 29;
  const bool writes = old.mode == abi::Mode::kWrite || old.mode == abi::Mode::kFree;
  return (old.site != record.site ? kWorthKeeping : 2) + chance + (old.rare ? 4 : 0) +
         (writes ? 3 : 0);
}

void Insert(AccessTable::Cell& cell, Record record, uint8_t mask) {
  record.mask = mask;
  Record* least = nullptr;
  uint32_t least_worth = UINT32_MAX;
  for (Record& old : cell.records) {
    // A loop over bytes leaves one record, not one for each.
    if (IsRepeat(old, record) && old.epoch == record.epoch && old.window == record.window &&
        old.late == record.late && (old.has_stack || !record.has_stack)) {
      old.mask |= mask;
      old.time = record.time;
      return;
    }
    if (const uint32_t worth = Worth(old, record); worth < least_worth) {
      least = &old;
      least_worth = worth;
    }
  }
  // Where many sites crowd a cell, their records would not last until another thread comes.
  if (least_worth >= kWorthKeeping && !record.rare && Mix(record.time + record.site) % 2 == 0)
    return;
  *least = record;
}

}  // namespace

void Detect(Arrival& arrival) {
  AccessTable& table = TheLife().table;
  const Access& access = arrival.access;
  const bool rare = access.record.rare;
  const uintptr_t first = access.address >> AccessTable::kGranuleShift;
  const uintptr_t last = (access.address + access.size - 1) >> AccessTable::kGranuleShift;
  const uintptr_t last_recorded =
      std::min(last, first + (rare ? kRecordedGranulesIfRare : kRecordedGranules) - 1);
  for (uintptr_t granule = first; granule <= last_recorded; ++granule) {
    const uint8_t mask = MaskOf(access, granule);
    table.Update(granule, rare, [&](AccessTable::Cell& cell) {
      Compare(arrival, cell, granule, mask);
      Insert(cell, access.record, mask);
    });
  }
  if (last_recorded == last) return;
  arrival.visit.MarkRare();
  table.ForEach(last_recorded + 1, last, [&](uintptr_t granule, const AccessTable::Cell& cell) {
    Compare(arrival, cell, granule, MaskOf(access, granule));
    return true;
  });
}

}  // namespace racehive::runtime
