#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace racehive {

// `programs` is the folder that holds pg_dump and pg_restore.

// Writes one consistent snapshot, for its owner only, while hives go on running.
absl::Status BackUp(const std::filesystem::path& programs, const std::string& url,
                    const std::filesystem::path& file);

// All or nothing. Refuses a database that a hive has used.
absl::Status Restore(const std::filesystem::path& programs, const std::string& url,
                     const std::filesystem::path& file);

}  // namespace racehive
