#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/overhead/measured_agent.h"
#include "cli/overhead/ratio.h"

namespace racehive {

// One way to run the program.
struct Contender {
  std::string name;
  std::vector<std::string> command;
  // Null: it runs with no agent.
  MeasuredAgent* agent = nullptr;
  // For tools whose status tells what they found.
  bool may_fail = false;
};

struct ComparisonOptions {
  int rounds = 20;
  int warm_up = 1;
  std::filesystem::path input = "/dev/null";
  // Also compare the number that follows this word in the program's output.
  std::string figure;
};

struct Measure {
  std::string name;
  double median = 0;
  Ratio to_baseline;
};

struct Costs {
  std::string name;
  std::vector<Measure> measures;
};

// Runs every contender once in each round, in a random order. The first is the baseline.
absl::StatusOr<std::vector<Costs>> Compare(const std::vector<Contender>& contenders,
                                           const ComparisonOptions& options);

}  // namespace racehive
