// Decides, tick by tick, what instrumented programs may spend. Pure arithmetic.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/time/time.h"

namespace racehive {

// What instrumented programs may spend on probes and pauses, and the agent on itself.
struct Budget {
  // The share of the programs' CPU time that is earned.
  double share = 0.005;
  absl::Duration balance = absl::Seconds(1);
};

// What happened since the last tick.
struct Usage {
  absl::Duration elapsed;
  absl::Duration program_cpu;
  absl::Duration agent_cpu;
  absl::Duration probes;
  absl::Duration pauses;
};

// What may happen until the next.
struct Grant {
  absl::Duration probes;
  absl::Duration pauses;
  // The part of `probes` that only cold sites may use.
  absl::Duration reserve;
  // The part of `probes` that tracking happens-before may take.
  absl::Duration window;
  uint32_t quota = 0;
  uint32_t cold_hits = 0;
  // Whether hot sites are to be sampled again.
  bool new_round = false;
};

// Probes and pauses have separate accounts: probes can spend any sum at once, and would never leave
// enough for a pause.
class Pacer {
 public:
  // Without a budget, sampling keeps probes to a fraction of the program's own time, and pauses to
  // a fraction of the time that it runs.
  explicit Pacer(std::optional<Budget> budget);

  // `wanted_pause` is the longest first pause of the current tasks.
  Grant Settle(const Usage& usage, absl::Duration wanted_pause);

  // Without a budget, every execution starts afresh.
  void EndExecution();

  // Saving up, and granting nothing meanwhile.
  bool resting() const { return resting_; }

  absl::Duration interval() const;
  absl::Duration balance() const { return probes_ + pauses_; }

 private:
  void Earn(const Usage& usage, bool wants_pauses);

  std::optional<Budget> budget_;
  absl::Duration probes_;
  absl::Duration pauses_;
  bool resting_ = false;
  double quota_ = 0;
  // What the last round was meant to cost, if there was one.
  std::optional<absl::Duration> target_;
};

}  // namespace racehive
