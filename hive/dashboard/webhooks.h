#pragma once

#include "absl/status/statusor.h"
#include "hive/store/database.h"

namespace racehive::dashboard {

// Tells a project's webhook of one newly proven race. False if none is due. A call that fails is
// tried again later, and is no error here.
absl::StatusOr<bool> AnnounceNextRace(Database& database);

}  // namespace racehive::dashboard
