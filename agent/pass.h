// Starting the agent costs more than a short execution earns. So a wrapper whose balance is spent
// leaves a pass, on which `racehive` runs the next executions of that program alone.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace racehive {

// Executions at the same moment may count as one, which only makes the pass last longer.
class Pass {
 public:
  // The pass for this process's command line. It covers one program, with any arguments, under the
  // same options and token.
  Pass();

  // `cpu` is what each execution is expected to use.
  void Issue(uint64_t executions, std::chrono::microseconds cpu) const;

  // Whether this execution is to run alone.
  bool Use() const;

  // Ends the pass. Returns the expected CPU time of the executions that used it.
  std::chrono::microseconds Redeem() const;

 private:
  std::filesystem::path Path() const;

  uint64_t key_ = 0;
};

}  // namespace racehive
