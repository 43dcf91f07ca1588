// Which pauses are worth trying on a candidate, given what has been seen of it.
#pragma once

#include <cstdint>
#include <vector>

#include "hive/core/build_index.h"
#include "proto/tally.pb.h"
#include "proto/task.pb.h"

namespace racehive {

struct Experiment {
  const Candidate* candidate = nullptr;
  // Its lengths are what the evidence asks for, before any tester's limit.
  Pause pause;
  // What it is expected to teach. From `kPromising` up, there is a reason to expect a race.
  float value = 0;
  // It has failed before or is a long shot, so it may be left out to give others a clear run.
  bool optional = false;
  // Nothing that was seen ordered the pair.
  bool suspected = false;
  // The least time that has been seen between the two accesses.
  uint32_t gap_micros = 0;
};

inline constexpr float kPromising = 1;
// A harm trial worth this much gets an execution to itself, where no other pause can preempt it.
inline constexpr float kLikelyHarm = 64;

struct Experiments {
  // Pauses that may prove a new race.
  std::vector<Experiment> discoveries;
  // Orders of proven races that have not been tried enough.
  std::vector<Experiment> harm_trials;
  // Orders that came before a crash or a hang, to be tried again alone.
  std::vector<Experiment> confirmations;
};

void AddExperiments(const BuildIndex& build, const Candidate& candidate,
                    const CandidateTally& tally, const ExecutionTally& executions,
                    Experiments& experiments);

// The pause that forces a proven race again: in its harmful order, if it has one.
Pause ReplayPause(const CandidateTally& tally, const RaceTally& race);

}  // namespace racehive
