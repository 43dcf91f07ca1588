#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace racehive::analysis {

// Where in its object a pointer may point: `first`, and every `stride` bytes from there to `last`.
struct Offsets {
  static constexpr int32_t kEnd = std::numeric_limits<int32_t>::max();

  int32_t first = 0;
  int32_t last = 0;
  int32_t stride = 0;
  // It is in an array field, which pointer arithmetic does not leave.
  bool in_array = false;

  static constexpr Offsets Exactly(int32_t offset) { return {offset, offset}; }
  static constexpr Offsets Anywhere() { return {0, kEnd, 1}; }

  bool exact() const { return stride == 0; }

  // Empty if that leaves an object of `object_size` bytes, where zero is any size.
  std::optional<Offsets> Shifted(int32_t bytes, uint32_t object_size) const;
  // The elements of an array of `size` bytes that starts here, where zero is any size.
  Offsets Elements(uint32_t element_size, uint32_t size) const;
  // After adding any multiple of `step`. Zero stands for any arithmetic at all.
  Offsets Indexed(uint32_t step) const;

  // One past the last byte that an access of `size` bytes can touch, where zero is any size.
  int64_t End(uint32_t size) const;

  auto operator<=>(const Offsets&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Offsets& offsets) {
    return Hash::combine(std::move(hash), offsets.first, offsets.last, offsets.stride,
                         offsets.in_array);
  }
};

// Whether two accesses to one object may touch the same byte. A size of zero is any size.
bool MayOverlap(const Offsets& a, uint32_t a_size, const Offsets& b, uint32_t b_size);

}  // namespace racehive::analysis
