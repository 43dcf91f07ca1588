#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>

#include "agent/sim/record.h"

namespace racehive::sim {

// Tells a thread that works from one that only waits in a loop. Zeroed memory is a new one.
class Repetition {
 public:
  // After each operation. `futile` if doing it again achieves nothing, as with an unchanged read.
  void Did(const Event& event, bool futile) {
    const Seen seen = {event.site, event.object, event.value};
    if (std::ranges::find(recent_, seen) == std::end(recent_)) {
      recent_[next_++ % std::size(recent_)] = seen;
      return Progress();
    }
    ++streak_;
    if (futile) Futile();
  }
  void Futile() {
    futile_lap_ = true;
    futile_streak_ += streak_ != 0 ? 1 : 0;
  }
  void Progress() {
    streak_ = futile_streak_ = 0;
    anchor_ = 0;
    looping_ = futile_lap_ = false;
  }

  // A loop that counts also repeats its operations. Only its registers and stack show that.
  bool NeedsState() const { return futile_streak_ >= 4; }

  // Finds cycles as Brent does. `step` counts the steps of all threads.
  void InState(uint64_t state, uint64_t step) {
    if (state == anchor_) {
      looping_ = futile_lap_;
      lap_start_ = anchor_step_;
    } else if (anchor_ != 0 && ++since_anchor_ < kLongestLap) {
      return;
    } else {
      looping_ = false;
      anchor_ = state;
    }
    anchor_step_ = step;
    since_anchor_ = 0;
    futile_lap_ = false;
  }
  // The watchdog has seen it go round a loop that has no switch point.
  void Spun(uint64_t since_step) {
    looping_ = true;
    lap_start_ = since_step;
  }

  bool looping() const { return looping_; }
  // It has gone once round its loop, with no effect, since that step.
  bool StuckSince(uint64_t step) const { return looping_ && lap_start_ > step; }

  // Less and less often, so that a long loop that does work costs few switches.
  bool ShouldGiveWay() const {
    return looping_ || (futile_streak_ >= 2 && std::has_single_bit(futile_streak_)) ||
           (streak_ >= 64 && std::has_single_bit(streak_));
  }

 private:
  static constexpr uint32_t kLongestLap = 32;

  struct Seen {
    uint32_t site;
    uint64_t object;
    uint64_t value;
    bool operator==(const Seen&) const = default;
  };

  Seen recent_[16];
  uint32_t next_;
  uint64_t streak_;
  uint64_t futile_streak_;
  uint64_t anchor_;
  uint64_t anchor_step_;
  uint64_t lap_start_;
  uint32_t since_anchor_;
  bool futile_lap_;
  bool looping_;
};

}  // namespace racehive::sim
