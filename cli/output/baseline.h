// The file of known findings behind the ratchet. After a line with its version, each finding has
// one line, with no line number in it:
//
//   race 5d1c0e7a42b9f3c6 on 9f2c41d07a6be358  # Cache::hits_: Cache::Get (cache.cc) and ...
//   candidate 03b7d5e19c2a4f80  # shutting_down
//
// A comment on a line of its own stays with the entry below it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/report.pb.h"

namespace racehive {

class Baseline {
 public:
  struct Changes {
    int added = 0;
    int removed = 0;
  };

  // `file` names the text in errors.
  static absl::StatusOr<Baseline> Parse(std::string_view file, std::string_view text);

  // Sorted by description, so that a variable's races stand together.
  std::string Format() const;

  // Marks the findings that it holds as known, and lists its entries in the report.
  void Apply(Report& report) const;

  // Adds the reports' findings, and drops the entries that all of them show to be removable.
  Changes Update(std::span<const Report> reports, bool add);

  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::set<std::string> candidates;
    std::string description;
    std::vector<std::string> comments;
  };

  // The kind and the id.
  using Key = std::pair<std::string, std::string>;

  std::vector<const std::pair<const Key, Entry>*> Sorted() const;

  std::map<Key, Entry> entries_;
  std::vector<std::string> opening_comments_;
  std::vector<std::string> closing_comments_;
};

}  // namespace racehive
