#pragma once

#include <algorithm>

#include "absl/random/bit_gen_ref.h"
#include "absl/random/distributions.h"
#include "absl/time/time.h"

namespace racehive {

// How long to wait after a failure. Waits are random, so that a crowd that lost the hive together
// does not come back together.
class Backoff {
 public:
  static constexpr absl::Duration kFirst = absl::Seconds(2);
  static constexpr absl::Duration kLongest = absl::Minutes(5);

  absl::Duration Next(absl::BitGenRef random) {
    const absl::Duration wait = limit_ * absl::Uniform(random, 0.25, 1.0);
    limit_ = std::min(2 * limit_, kLongest);
    return wait;
  }

  void Reset() { limit_ = kFirst; }

 private:
  absl::Duration limit_ = kFirst;
};

}  // namespace racehive
