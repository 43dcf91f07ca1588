#pragma once

#include <string>

namespace racehive {

// Sixteen random bytes.
std::string NewInstallationId();

// The time in milliseconds (six bytes, big-endian), and ten random bytes. Ids that grow keep the
// spool in order, and the hive's index of them quick.
std::string NewReportId();

}  // namespace racehive
