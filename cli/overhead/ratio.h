#pragma once

#include <span>

namespace racehive {

struct Ratio {
  double mean = 1;
  // The 95% confidence interval of the mean.
  double low = 1;
  double high = 1;
};

// With fewer pairs, the interval is inaccurate.
inline constexpr int kFewestPairs = 5;

// The geometric mean of measured[i] / baseline[i]. Pairing cancels the machine's slow drifts.
Ratio PairedRatio(std::span<const double> measured, std::span<const double> baseline);

}  // namespace racehive
