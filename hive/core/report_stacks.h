#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "proto/candidates.pb.h"
#include "proto/symbols.pb.h"
#include "proto/task.pb.h"

namespace racehive {

using Frames = google::protobuf::RepeatedPtrField<Frame>;
using Places = google::protobuf::RepeatedPtrField<Place>;

// Turns return addresses into places in the source. A damaged table gives frames with no place.
// Immutable, so thread-safe. The list must outlive it.
class Symbolizer {
 public:
  Symbolizer(const CandidateList& list, std::vector<SymbolTable> tables);

  // Innermost first, with inlined calls expanded. Paths under the list's root become relative.
  Places Resolve(const Frames& frames) const;

  // Empty if the module has no table.
  std::string_view ModuleName(const Frame& frame) const;

  // The innermost place of `stack` in the user's own code, or null.
  const Place* InnermostOwn(const Places& stack) const;

  // The line of the user's at which `stack` reached `site`, which may be null. A thread that runs
  // only library code is placed where it was started, if the site lists that line.
  Place Locate(const Site* site, const Places& stack, const Places& thread_origin = {}) const;

 private:
  void Expand(const Frame& frame, Places& stack) const;
  std::string Relative(std::string_view path) const;

  std::string root_;
  absl::flat_hash_set<std::string_view> own_files_;
  absl::flat_hash_map<uint64_t, SymbolTable> tables_;
};

}  // namespace racehive
