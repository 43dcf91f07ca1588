#include "cli/overhead/ratio.h"

#include <cmath>
#include <numeric>
#include <vector>

namespace racehive {
namespace {

// The 97.5% quantile of Student's t, by its expansion around the normal distribution's.
double StudentQuantile(double degrees) {
  return 1.95996 +
         (2.37228 + (2.82250 + (2.55585 + 1.58953 / degrees) / degrees) / degrees) / degrees;
}

}  // namespace

Ratio PairedRatio(std::span<const double> measured, std::span<const double> baseline) {
  std::vector<double> logs;
  logs.reserve(measured.size());
  for (size_t i = 0; i < measured.size(); ++i) logs.push_back(std::log(measured[i] / baseline[i]));
  const auto count = static_cast<double>(logs.size());
  const double mean = std::reduce(logs.begin(), logs.end()) / count;
  double squares = 0;
  for (const double each : logs) squares += (each - mean) * (each - mean);
  const double margin = StudentQuantile(count - 1) * std::sqrt(squares / (count - 1) / count);
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

}  // namespace racehive
