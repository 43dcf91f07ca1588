// Ids as users see and type them, and the names behind a race's id.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "proto/candidates.pb.h"

namespace racehive {

// Sixteen hexadecimal digits.
std::string FormatId(uint64_t id);
std::optional<uint64_t> ParseId(std::string_view text);

// Drops what changes when unrelated code does: template arguments and the numbers of lambdas.
std::string StableFunctionName(std::string_view function);

// Names each line that holds a site by its function and its text, and tells equal lines of one
// function apart by their order. A name depends on the build alone, not on what a run proved, and
// survives moving the line. Immutable, so thread-safe. The list must outlive it.
class LineNames {
 public:
  explicit LineNames(const CandidateList& list);

  // The same for either order of the two places.
  uint64_t RaceId(const Place& one, const Place& other) const;

  // Of an access that breaks a confinement, wherever that was declared.
  uint64_t ViolationId(const Place& access) const;

  // Empty if the analysis did not record it.
  std::string_view Text(const Place& place) const;

 private:
  struct Line {
    std::string_view text;
    uint64_t name = 0;
  };

  uint64_t Name(const Place& place) const;

  absl::flat_hash_map<std::pair<std::string_view, uint32_t>, Line> lines_;
};

}  // namespace racehive
