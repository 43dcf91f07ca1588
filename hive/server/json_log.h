#pragma once

namespace racehive {

// From now on, writes what is logged to standard error, one JSON object a line.
void StartJsonLog();

}  // namespace racehive
