// Recent accesses at armed sites, by address. Memory is cut into granules of eight bytes. A granule
// has two cells to choose from, and a cell keeps a few accesses. Whatever does not fit is
// forgotten, which may hide a race but never invents one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "agent/runtime/abi.h"
#include "agent/runtime/system.h"

namespace racehive::runtime {

struct Record {
  // Zero in an empty record.
  uint32_t thread;
  uint32_t epoch;
  uint32_t window;
  uint32_t time;
  // A name in the depot, or else the probe's offset in its site's module.
  uint32_t stack;
  uint32_t locks;
  uint16_t site;
  uint16_t earlier_arrivals;
  // One bit for each lock that protects this kind of access.
  uint16_t lock_bits;
  // The bytes of the granule.
  uint8_t mask;
  abi::Mode mode : 3;
  bool has_stack : 1;
  // One of its site's first hits, which may never come again.
  bool rare : 1;
  // Recorded after a call that released, so other threads may have moved on from it already.
  bool late : 1;
  // A window that has only just opened knows nothing of the locks that are held.
  bool knows_locks : 1;
};

// Thread-safe. Zeroed memory is an empty table.
class AccessTable {
 public:
  static constexpr int kGranuleShift = 3;

  struct alignas(128) Cell {
    Record records[4];
  };

  // Calls `use` with the granule's cell, making one if need be. Does nothing if the cell is in use
  // for long.
  template <typename Use>
  void Update(uintptr_t granule, bool rare, Use use) {
    const uint32_t home = Home(granule);
    const uint64_t at_home = tags_[home].load(std::memory_order_relaxed);
    const uint64_t next_door = tags_[home ^ 1].load(std::memory_order_relaxed);
    uint32_t index = home;
    if (GranuleOf(at_home) != granule &&
        (GranuleOf(next_door) == granule || Worth(next_door) < Worth(at_home))) {
      index ^= 1;
    }
    uint64_t tag = 0;
    if (!Lock(index, tag)) return;
    if (GranuleOf(tag) != granule) {
      cells_[index] = {};
      tag = granule << kFlagBits;
      used_pages_[PageSlot(granule)].set(true);
    }
    use(cells_[index]);
    tags_[index].store(rare ? tag | kRare : tag, std::memory_order_release);
  }

  // Calls `use(granule, cell)` for each cell that the range has. The cell is dropped if that
  // returns false. Returns false if a cell had to be passed over.
  template <typename Use>
  bool ForEach(uintptr_t first, uintptr_t last, Use use) {
    bool complete = true;
    const auto visit = [&](uint32_t index) {
      const auto in_range = [&](uint64_t tag) {
        return GranuleOf(tag) >= first && GranuleOf(tag) <= last;
      };
      uint64_t tag = tags_[index].load(std::memory_order_relaxed);
      if (!in_range(tag)) return;
      if (!Lock(index, tag)) {
        complete = false;
        return;
      }
      const bool keep = !in_range(tag) || use(GranuleOf(tag), cells_[index]);
      tags_[index].store(keep ? tag : 0, std::memory_order_release);
    };
    if (CostOf(first, last) >= kCells) {
      for (uint32_t index = 0; index < kCells; ++index) visit(index);
      return complete;
    }
    for (uintptr_t start = first; start <= last; start = (start | kPageMask) + 1) {
      if (!used_pages_[PageSlot(start)].get()) continue;
      const uint32_t end = Home(std::min(last, start | kPageMask)) | 1;
      for (uint32_t index = Home(start) & ~1U; index <= end; ++index) visit(index);
    }
    return complete;
  }

 private:
  static constexpr uint32_t kCells = 1 << 16;
  static constexpr int kPageShift = 9;
  static constexpr uintptr_t kPageMask = (1 << kPageShift) - 1;
  static constexpr int kPageSlotBits = 15;

  // A tag is the granule above these flags.
  static constexpr uint64_t kLocked = 1;
  static constexpr uint64_t kRare = 2;
  static constexpr int kFlagBits = 2;

  static uintptr_t GranuleOf(uint64_t tag) { return tag >> kFlagBits; }
  static int Worth(uint64_t tag) { return tag == 0 ? 0 : (tag & kRare) == 0 ? 1 : 2; }

  static uint32_t PageSlot(uintptr_t granule) {
    return (granule >> kPageShift) * 0x9e3779b97f4a7c15 >> (64 - kPageSlotBits);
  }

  // A page's granules stay together, so that a range is quick to walk.
  static uint32_t Home(uintptr_t granule) {
    constexpr int kBlockBits = 16 - kPageShift;
    return (PageSlot(granule) >> (kPageSlotBits - kBlockBits)) << kPageShift |
           (granule & kPageMask);
  }

  // The tags that walking the range page by page would read.
  uint64_t CostOf(uintptr_t first, uintptr_t last) const {
    uint64_t cost = (last - first) >> kPageShift;
    for (uintptr_t start = first; start <= last && cost < kCells; start += kPageMask + 1) {
      if (used_pages_[PageSlot(start)].get()) cost += kPageMask;
    }
    return cost;
  }

  bool Lock(uint32_t index, uint64_t& tag) {
    for (int tries = 0; tries < 64; ++tries) {
      tag = tags_[index].load(std::memory_order_relaxed) & ~kLocked;
      if (tags_[index].compare_exchange_strong(tag, tag | kLocked, std::memory_order_acquire)) {
        return true;
      }
      __builtin_ia32_pause();
    }
    return false;
  }

  // Set for every page that has ever had a cell.
  Loose<bool> used_pages_[1 << kPageSlotBits];
  std::atomic<uint64_t> tags_[kCells];
  Cell cells_[kCells];
};

}  // namespace racehive::runtime
