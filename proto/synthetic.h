// A made-up build and made-up evidence on it, for tests and benchmarks.
#pragma once

#include <cstdint>
#include <random>

#include "proto/evidence.pb.h"
#include "proto/project.pb.h"

namespace racehive {

// Candidate N, counted from 1, has the id N and two sites that write.
Publication SyntheticPublication(uint64_t build_id, int candidates);

enum class Finding : uint8_t { kOneSide, kNeverShared, kOrdered, kSuspected, kRace };

// One clean execution with no observations, and an id that is new in this process.
Evidence SyntheticExecution(uint64_t build_id);

void AddFinding(uint64_t candidate, Finding finding, Evidence& evidence);

// Each candidate tends to one finding, so that enough reports lead to every verdict. All but the id
// follows from `random`.
Evidence RandomEvidence(uint64_t build_id, int candidates, int observations,
                        std::mt19937_64& random);

}  // namespace racehive
