#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace racehive::analysis {

// Where in its object a pointer may point. For `&records[i].items[j]` that is `first`, plus any
// multiple of the record's size, plus a multiple of the item's size that stays in the array.
struct Offsets {
  static constexpr int32_t kEnd = std::numeric_limits<int32_t>::max();

  int32_t first = 0;
  // Zero if it is not in one of many records.
  int32_t period = 0;
  // Zero if it is not in an array field, which pointer arithmetic does not leave.
  int32_t step = 0;
  // From the array's first element to its last.
  int32_t spread = 0;

  static constexpr Offsets Exactly(int32_t offset) { return {.first = offset}; }
  static constexpr Offsets Anywhere() { return {.period = 1}; }

  bool in_array() const { return step != 0; }
  bool exact() const { return period == 0 && step == 0; }

  // Empty if that leaves an object of `object_size` bytes, where zero is any size.
  std::optional<Offsets> Shifted(int32_t bytes, uint32_t object_size) const;
  // The elements of an array of `size` bytes that starts here, where zero is any size.
  Offsets Elements(uint32_t element_size, uint32_t size) const;
  // After adding any multiple of `stride`. Zero stands for any arithmetic at all.
  Offsets Indexed(uint32_t stride) const;

  // The bytes that an access of `size` bytes can touch, where zero is any size: how many there are
  // in one record, and their bounds in the object.
  int64_t Width(uint32_t size) const;
  int64_t Begin() const { return period != 0 ? 0 : first; }
  int64_t End(uint32_t size) const { return period != 0 ? kEnd : first + Width(size); }

  auto operator<=>(const Offsets&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Offsets& offsets) {
    return Hash::combine(std::move(hash), offsets.first, offsets.period, offsets.step,
                         offsets.spread);
  }
};

// Whether two accesses to one object may touch the same byte. A size of zero is any size.
bool MayOverlap(const Offsets& a, uint32_t a_size, const Offsets& b, uint32_t b_size);

}  // namespace racehive::analysis
