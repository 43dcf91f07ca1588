// What the commands that call a hive share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/client.h"
#include "base/status_macros.h"
#include "cli/hive_options.h"

namespace racehive {

struct ProjectOptions {
  HiveOptions hive;
  std::string project;
};

// `options` must outlive the parsing of `app`.
void DeclareProjectOptions(CLI::App& app, ProjectOptions& options);

// `what` is for the error: "a build's id".
absl::StatusOr<uint64_t> ParseTypedId(std::string_view text, std::string_view what);

ProjectRequest About(std::string_view project);

// Whether the project of a tester's token has the build. Such a token cannot list builds, so this
// asks for tasks.
absl::StatusOr<bool> HasTasksFor(HiveClient& tester, uint64_t build);

}  // namespace racehive
