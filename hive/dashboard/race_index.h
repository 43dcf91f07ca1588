// Keeps the table `races` in step with the tallies.
#pragma once

#include "absl/status/status.h"
#include "hive/dashboard/reporters.h"
#include "hive/store/database.h"

namespace racehive::dashboard {

// Works out the races of every build that has changed, and queues the announcement of new ones. A
// build that fails holds up no other. Replicas may run it at the same time.
absl::Status IndexRaces(Database& database, Reporters& reporters);

}  // namespace racehive::dashboard
