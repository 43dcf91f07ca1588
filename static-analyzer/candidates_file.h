#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/candidates.pb.h"
#include "static-analyzer/probe_table.h"

namespace racehive {

// The build id of modules that were compiled with the candidates `all`, and so with no analysis.
inline constexpr uint64_t kAllSitesBuild = 1;

// Errors name the file and the cause.
absl::StatusOr<CandidateList> ReadCandidates(const std::filesystem::path& path);

absl::Status WriteCandidates(const std::filesystem::path& path, const CandidateList& list,
                             const ProbeTableContents& table);

}  // namespace racehive
