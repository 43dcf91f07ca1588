#include "static-analyzer/analysis/offsets.h"

#include <algorithm>
#include <numeric>

namespace racehive::analysis {
namespace {

int64_t Remainder(int64_t value, int64_t divisor) { return (value % divisor + divisor) % divisor; }

Offsets Normalised(int64_t first, int64_t period, int64_t step, int64_t spread) {
  if (first >= Offsets::kEnd) return Offsets::Anywhere();
  // An array that fills its record, or runs past it, is one with the records.
  if (period != 0 && spread + step >= period) {
    period = std::gcd(period, step);
    step = spread = 0;
  }
  if (period != 0) {
    first = Remainder(first, period);
  } else if (first < 0) {
    const int64_t lowest = Remainder(first, step);
    if (spread < Offsets::kEnd) spread -= lowest - first;
    first = lowest;
  }
  return {static_cast<int32_t>(first), static_cast<int32_t>(period), static_cast<int32_t>(step),
          static_cast<int32_t>(std::clamp<int64_t>(spread, 0, Offsets::kEnd))};
}

// Whether two ranges, each repeated every `period` bytes, meet.
bool Meet(int64_t a, int64_t a_width, int64_t b, int64_t b_width, int64_t period) {
  if (period == 0) return a < b + b_width && b < a + a_width;
  const int64_t distance = Remainder(b - a, period);
  return distance < a_width || period - distance < b_width;
}

}  // namespace

std::optional<Offsets> Offsets::Shifted(int32_t bytes, uint32_t object_size) const {
  const int64_t start = int64_t{first} + bytes;
  const bool leaves = start + spread < 0 || (object_size != 0 && start > object_size);
  if (period == 0 && leaves) return std::nullopt;
  return Normalised(start, period, step, spread);
}

Offsets Offsets::Elements(uint32_t element_size, uint32_t size) const {
  return Normalised(first, period, std::gcd<int64_t, int64_t>(step, element_size),
                    size == 0 ? kEnd : int64_t{spread} + size - element_size);
}

Offsets Offsets::Indexed(uint32_t stride) const {
  if (stride == 0) return Anywhere();
  // A stride as long as the array is one between the records that start with it.
  if (int64_t{stride} > std::max(spread, step)) {
    return Normalised(first, std::gcd<int64_t, int64_t>(period, stride), step, spread);
  }
  // A pointer into the middle of an element may walk to either end of it.
  const int64_t finer = std::gcd<int64_t, int64_t>(step, stride);
  const int64_t slack = step - finer;
  return Normalised(first - slack, period, finer, spread + 2 * slack);
}

int64_t Offsets::Width(uint32_t size) const {
  if (size != 0) return int64_t{spread} + size;
  return in_array() ? int64_t{spread} + step : kEnd;
}

bool MayOverlap(const Offsets& a, uint32_t a_size, const Offsets& b, uint32_t b_size) {
  const int64_t period = std::gcd(a.period, b.period);
  if (!Meet(a.first, a.Width(a_size), b.first, b.Width(b_size), period)) return false;
  // Two fields of an array's elements interleave without touching.
  const int64_t step = std::gcd<int64_t, int64_t>(period, std::gcd(a.step, b.step));
  return a_size == 0 || b_size == 0 || Meet(a.first, a_size, b.first, b_size, step);
}

}  // namespace racehive::analysis
