// Who owns each confined byte. Whatever does not fit has no owner, which may hide a violation but
// never invents one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "agent/runtime/system.h"
#include "base/fingerprint.h"

namespace racehive::runtime {

// All zero for a byte that is not confined.
struct alignas(4) Owner {
  // The low bits of the thread's number.
  uint16_t thread;
  // The declaration, as an index in `Sites.states`.
  uint16_t site : 15;
  bool handed_over : 1;

  explicit operator bool() const { return site != 0; }
};

// Thread-safe. Zeroed memory is an empty map, which costs only the pages that it touches.
class OwnerMap {
 public:
  // The first owner in the range that `matches`.
  template <typename Matches>
  Owner Find(uintptr_t address, uint64_t size, Matches matches) {
    Owner found = {};
    ForEachPage(address, size, /*add=*/false, [&](std::span<Loose<Owner>> bytes) {
      for (size_t i = 0; i < bytes.size() && !found; ++i) {
        if (const Owner owner = bytes[i].get(); owner && matches(owner)) found = owner;
      }
    });
    return found;
  }

  void Set(uintptr_t address, uint64_t size, Owner owner) {
    ForEachPage(address, size, /*add=*/static_cast<bool>(owner),
                [&](std::span<Loose<Owner>> bytes) {
                  for (Loose<Owner>& byte : bytes) {
                    if (owner || byte.get()) byte.set(owner);
                  }
                });
  }

 private:
  static constexpr uintptr_t kPageSize = 4096;
  static constexpr uint32_t kPages = 1 << 15;
  static constexpr uint32_t kTries = 32;

  // `kPages` if the page has no place.
  uint32_t PlaceOf(uintptr_t page, bool add) {
    const uint64_t home = Mix(page);
    for (uint32_t tries = 0; tries < kTries; ++tries) {
      const uint32_t place = (home + tries) % kPages;
      uintptr_t held = pages_[place].load(std::memory_order_relaxed);
      if (held == 0 && !add) break;
      if (held == 0 && pages_[place].compare_exchange_strong(held, page)) return place;
      if (held == page) return place;
    }
    return kPages;
  }

  template <typename Use>
  void ForEachPage(uintptr_t address, uint64_t size, bool add, Use use) {
    if (address < kPageSize || address >= kAddressSpace) return;
    const uintptr_t end = address + std::min(size, kAddressSpace);
    const auto visit = [&](uint32_t place, uintptr_t page) {
      const uintptr_t from = std::max(address, page);
      const uintptr_t to = std::min(end, page + kPageSize);
      if (place != kPages && from < to) use(std::span(owners_[place] + (from - page), to - from));
    };
    // A range with more pages than the map can hold is quicker to walk from the other side.
    if (size / kPageSize > kPages) {
      for (uint32_t place = 0; place < kPages; ++place) visit(place, pages_[place].load());
      return;
    }
    for (uintptr_t page = address & -kPageSize; page < end; page += kPageSize) {
      visit(PlaceOf(page, add), page);
    }
  }

  // The address of the page in each place. A place is never given up.
  std::atomic<uintptr_t> pages_[kPages];
  Loose<Owner> owners_[kPages][kPageSize];
};

}  // namespace racehive::runtime
