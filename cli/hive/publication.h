#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/project.pb.h"

namespace racehive {

struct PublicationInputs {
  // An executable or a shared library first, and then any others of the same build.
  std::vector<std::string> files;
  std::string candidates;
  // Where the sources are now. Empty: where they were analysed.
  std::string source_root;
  bool without_sources = false;
};

struct GatheredPublication {
  // All but its project. The branch and the commit are those of the checkout, if there is one.
  Publication publication;
  // Sources that are left out, because they are no longer what was analysed.
  std::vector<std::string> changed_sources;
};

// Fails unless every file holds the probes of these candidates. Adds the instrumented libraries
// that the files link to.
absl::StatusOr<GatheredPublication> GatherPublication(const PublicationInputs& inputs);

}  // namespace racehive
