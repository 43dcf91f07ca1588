// ThreadSanitizer's suppression files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "proto/report.pb.h"

namespace racehive {

class Suppressions {
 public:
  // Keeps the `race:` and `race_top:` lines, and passes over ThreadSanitizer's other kinds. `file`
  // names the text in errors.
  absl::Status Parse(std::string_view file, std::string_view text);

  // Marks the findings that match, and races that the source calls intended. They stay in the
  // report.
  void Apply(Report& report) const;

 private:
  struct Suppression {
    // As it was written.
    std::string text;
    bool top_only = false;
    std::string glob;
    // For a pattern with a list of parameters, which our function names lack. Else empty.
    std::string function_glob;

    bool MatchesPlace(const std::string& function, const std::string& file,
                      const std::string& root) const;
    bool MatchesAccess(const AccessReport& access, const std::string& root) const;
  };

  const Suppression* Find(const CandidateReport& candidate, const RaceReport& race,
                          const std::string& root) const;
  const Suppression* Find(const CandidateReport& candidate, const std::string& root) const;

  std::vector<Suppression> suppressions_;
};

}  // namespace racehive
