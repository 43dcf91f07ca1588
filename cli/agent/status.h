#pragma once

namespace racehive {

// Prints what this user's agents did for each project, and the last report or all that are kept.
// Returns the exit status.
int PrintStatus(bool all_reports);

}  // namespace racehive
