#pragma once

#include <cstdint>

#include "hive/core/build_index.h"
#include "hive/store/database.h"
#include "proto/tally.pb.h"

namespace racehive {

// How the candidates of a tally stand to those that are stored. Its executions are always whole.
enum class TallyIs { kAddition, kWhole };

// Stores a build's tallies with the verdicts that follow from them. The caller has locked the
// build.
void SaveVerdicts(Transaction& tx, int64_t build, const BuildIndex& index, BuildTally tally,
                  int64_t reports, TallyIs extent);

}  // namespace racehive
