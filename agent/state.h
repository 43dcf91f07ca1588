#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "proto/agent_state.pb.h"

namespace racehive {

// Creates and returns the folder for the state and spool of the token's project: under
// XDG_STATE_HOME, or else the home folder, or else a temporary one. Empty if none can be written.
std::filesystem::path CreateStateFolder(std::string_view token);

// Every such folder that exists.
std::vector<std::filesystem::path> ListStateFolders();

// An agent's state, shared with the other agents of this user. What cannot be written is kept in
// memory, and a file that is damaged gives a fresh start. Thread-safe.
class StateFile {
 public:
  // With an empty `folder`, nothing is written.
  explicit StateFile(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Has no installation until the first update.
  AgentState Read();

  // Returns the new state.
  AgentState Update(absl::FunctionRef<void(AgentState&)> change);

 private:
  void Reload() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path folder_;
  absl::Mutex mutex_;
  AgentState state_ ABSL_GUARDED_BY(mutex_);
  bool unwritten_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace racehive
