// One execution under the scheduler, as it was recorded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/sim/record.h"

namespace racehive::sim {

// The switches of one process, in place of those that the seed would make.
struct Script {
  uint32_t process = 0;
  std::vector<Switch> switches;
};

struct Run {
  bool failed() const { return timed_out || wait_status != 0 || summary.ending != Ending::kNone; }
  // Null unless the process died in one of its threads.
  const Event* crash() const {
    const bool crashed = !events.empty() && events.back().kind == Kind::kCrash;
    return crashed ? &events.back() : nullptr;
  }
  bool FailsLike(const Run& other) const {
    const auto place = [](const Event* event) { return event != nullptr ? event->frames[0] : 0; };
    return timed_out == other.timed_out && wait_status == other.wait_status &&
           summary.ending == other.summary.ending && place(crash()) == place(other.crash());
  }

  uint64_t seed = 0;
  // As from waitpid.
  int wait_status = 0;
  bool timed_out = false;
  // It was stopped before its end, and says nothing.
  bool abandoned = false;
  // The end of what it printed, and how many bytes came before that.
  std::string output;
  uint64_t output_start = 0;

  // The rest is of one process: the one that failed, or else the busiest.
  Summary summary = {};
  Script script;
  std::vector<uint64_t> modules;
  std::vector<uint16_t> trail;
  // Oldest first.
  std::vector<Event> events;
};

}  // namespace racehive::sim
