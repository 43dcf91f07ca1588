// What the kernel tells about another process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "base/descriptor.h"

namespace racehive {

// Follows one process, even if its id is used again.
class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);

  pid_t pid() const { return pid_; }

  // None once it has ended.
  std::optional<absl::Duration> CpuTime() const;

  // As from waitpid, once it has ended. Before Linux 6.15, only until its parent has reaped it.
  std::optional<int> WaitStatus() const;

 private:
  pid_t pid_;
  Descriptor descriptor_;
};

// Whether a fault of its own ended the process, and not a signal from outside.
bool IsCrash(int wait_status);

absl::Duration OwnCpuTime();

// The process and its descendants.
std::vector<pid_t> ProcessTree(pid_t root);

// Whether every thread of the process waits, with no deadline, for another or for a child.
bool IsStuck(pid_t pid);

}  // namespace racehive
