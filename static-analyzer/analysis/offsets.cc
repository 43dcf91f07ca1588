#include "static-analyzer/analysis/offsets.h"

#include <algorithm>
#include <numeric>

namespace racehive::analysis {
namespace {

int64_t Remainder(int64_t value, int64_t divisor) { return (value % divisor + divisor) % divisor; }

Offsets Everywhere(int64_t offset, int64_t stride) {
  return {static_cast<int32_t>(Remainder(offset, stride)), Offsets::kEnd,
          static_cast<int32_t>(stride)};
}

Offsets InArray(int64_t first, int64_t last, int64_t stride) {
  if (first >= Offsets::kEnd) return Everywhere(first, stride);
  if (first < 0) first = Remainder(first, stride);
  return {static_cast<int32_t>(first),
          static_cast<int32_t>(std::clamp<int64_t>(last, first, Offsets::kEnd)),
          static_cast<int32_t>(stride), true};
}

}  // namespace

std::optional<Offsets> Offsets::Shifted(int32_t bytes, uint32_t object_size) const {
  const int64_t start = int64_t{first} + bytes;
  if (!exact() && !in_array) return Everywhere(start, stride);
  const int64_t end = last == kEnd ? kEnd : int64_t{last} + bytes;
  if (end < 0 || (object_size != 0 && start > object_size)) return std::nullopt;
  if (in_array) return InArray(start, end, stride);
  return start < kEnd ? Exactly(static_cast<int32_t>(start)) : Anywhere();
}

Offsets Offsets::Elements(uint32_t element_size, uint32_t size) const {
  const int64_t step = std::gcd<int64_t, int64_t>(stride, element_size);
  if (!exact() && !in_array) return Everywhere(first, step);
  return InArray(first, size == 0 ? kEnd : int64_t{last} + size - element_size, step);
}

Offsets Offsets::Indexed(uint32_t step) const {
  if (step == 0) return Anywhere();
  const int64_t finer = std::gcd<int64_t, int64_t>(stride, step);
  // A step as long as the array is one between the records that start with it.
  const bool leaves =
      last != kEnd && step > int64_t{last} - first && step > static_cast<uint32_t>(stride);
  if (!in_array || leaves) return Everywhere(first, finer);
  // A pointer into the middle of an element may walk to either end of it.
  const int64_t slack = stride - finer;
  return InArray(first - slack, int64_t{last} + slack, finer);
}

int64_t Offsets::End(uint32_t size) const {
  if (size != 0) return int64_t{last} + size;
  return in_array ? int64_t{last} + stride : kEnd;
}

bool MayOverlap(const Offsets& a, uint32_t a_size, const Offsets& b, uint32_t b_size) {
  if (a.End(a_size) <= b.first || b.End(b_size) <= a.first) return false;
  const int64_t period = std::gcd(a.stride, b.stride);
  if (period == 0 || a_size == 0 || b_size == 0) return true;
  const int64_t distance = Remainder(int64_t{b.first} - a.first, period);
  return distance < a_size || period - distance < b_size;
}

}  // namespace racehive::analysis
