#pragma once

#include <cstdint>
#include <memory>

#include "absl/types/span.h"
#include "hive/core/build_index.h"
#include "hive/core/verdict.h"
#include "proto/tally.pb.h"
#include "proto/task.pb.h"

namespace racehive {

struct PlanRequest {
  Steering steering = STEERING_GENTLE;
  // Requests with different seeds get different shares of the work.
  uint64_t seed = 0;
  // The most candidates in the assignment, and the most of them that are steered.
  int max_tasks = 1000;
  int max_steered = 8;
  bool budgeted = true;
  // Zero: the limit of the steering level.
  uint32_t max_pause_micros = 0;
  // For all pauses together.
  uint64_t pause_micros = UINT64_MAX;
  // Counts the assignments made from this planner, so that agents who ask at the same moment steer
  // different candidates.
  uint64_t turn = 0;
  // The candidates that this agent is known to reach. Empty if nothing is known of it.
  absl::Span<const uint64_t> reached;
};

// Decides what each execution should do, from a snapshot of the evidence. Building one walks every
// candidate; `Plan` costs only what it is given and returns. Immutable, so thread-safe.
class Planner {
 public:
  // `build` must outlive the planner. `tally` need not.
  Planner(const BuildIndex& build, const BuildTally& tally, const VerdictRules& rules);
  ~Planner();

  Assignment Plan(const PlanRequest& request) const;

 private:
  struct Agenda;
  std::unique_ptr<const Agenda> agenda_;
};

}  // namespace racehive
