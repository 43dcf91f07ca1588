#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "static-analyzer/analysis/offsets.h"
#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

// Zero is the empty name.
using NameId = uint32_t;

class Names {
 public:
  Names() { Intern(""); }

  NameId Intern(std::string_view name);
  const std::string& operator[](NameId id) const { return names_[id]; }

 private:
  std::deque<std::string> names_;
  absl::flat_hash_map<std::string_view, NameId> ids_;
};

// "stats.hits", "table[].count", or just the variable's name.
std::string NameInGlobal(const summary::Symbol& variable, const Offsets& offsets, uint32_t size);

// "queue.c:40"
std::string DescribePlace(Position position);

}  // namespace racehive::analysis
