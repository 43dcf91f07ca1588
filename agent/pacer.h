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

// What the current tasks ask for. Each pause counts with its first try.
struct PlanSize {
  absl::Duration longest_pause;
  absl::Duration all_pauses;
  uint32_t sites = 0;
  uint32_t pauses = 0;
};

// Probes and pauses have separate accounts: probes can spend any sum at once, and would never leave
// enough for a pause. Under a budget, the tasks decide how the balance is divided between them.
class Pacer {
 public:
  // Without a budget, sampling keeps probes to a fraction of the program's own time, and pauses to
  // a fraction of the time that it runs.
  explicit Pacer(std::optional<Budget> budget);

  void BeginTrial(const PlanSize& planned);

  Grant Settle(const Usage& usage);

  // Without a budget, every execution starts afresh.
  void EndExecution();

  // Saving up, and granting nothing meanwhile.
  bool resting() const { return resting_; }
  // The balance at which a rest ends.
  absl::Duration waking_balance() const;

  absl::Duration interval() const;
  absl::Duration balance() const { return probes_ + pauses_; }

 private:
  void Earn(const Usage& usage);
  void DivideBalance();
  absl::Duration RoundTarget() const;
  bool BeginRoundIfDue();

  std::optional<Budget> budget_;
  PlanSize planned_;
  absl::Duration probes_;
  absl::Duration pauses_;
  bool resting_ = false;
  double quota_ = 0;
  // What the last round was meant to cost, if there was one.
  std::optional<absl::Duration> target_;
  absl::Duration round_probes_;
  absl::Duration round_length_;
};

// With no budget, how long pauses may take in all, in an execution that takes this long without.
absl::Duration LocalPauseAllowance(absl::Duration execution);

}  // namespace racehive
