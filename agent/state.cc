#include "agent/state.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/identifiers.h"
#include "agent/state_roots.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "proto/hive.pb.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kVersion = 1;
// An agent that was stopped while it held the lock must not hold up the others.
constexpr absl::Duration kMaxWaitForLock = absl::Milliseconds(500);

// A token is rh_TAG_SECRET, and all those of a project have one tag. The spool thus outlives a
// change of token or of address, and never goes to another project.
std::string ProjectTag(std::string_view token) {
  const std::vector<std::string_view> parts = absl::StrSplit(token, '_');
  const bool tagged =
      parts.size() == 3 && !parts[1].empty() && std::ranges::all_of(parts[1], absl::ascii_isalnum);
  return std::string(tagged ? parts[1] : "untagged");
}

}  // namespace

fs::path CreateStateFolder(std::string_view token) {
  for (const StateRoot& root : StateRoots()) {
    if (root.exposed) mkdir(root.path.parent_path().c_str(), 0700);
    fs::path folder = root.path / ProjectTag(token);
    if (root.Trusted() && CreatePrivateFolder(folder).ok() && access(folder.c_str(), W_OK) == 0) {
      return folder;
    }
  }
  return {};
}

std::vector<fs::path> ListStateFolders() {
  std::vector<fs::path> folders;
  for (const StateRoot& root : StateRoots()) {
    if (!root.Trusted()) continue;
    std::error_code error;
    for (fs::directory_iterator entry(root.path, error), end; !error && entry != end;
         entry.increment(error)) {
      if (access((entry->path() / "state").c_str(), R_OK) == 0) folders.push_back(*entry);
    }
    if (!folders.empty()) break;
  }
  std::ranges::sort(folders);
  return folders;
}

void StateFile::Reload() {
  if (folder_.empty() || unwritten_) return;
  AgentState stored;
  if (stored.ParseFromString(ReadFile(folder_ / "state").value_or("")) &&
      stored.version() == kVersion && stored.installation().size() == INSTALLATION_BYTES) {
    state_ = std::move(stored);
  }
}

AgentState StateFile::Read() {
  const absl::MutexLock lock(mutex_);
  Reload();
  return state_;
}

AgentState StateFile::Update(absl::FunctionRef<void(AgentState&)> change) {
  const absl::MutexLock lock(mutex_);
  const Descriptor folder = Descriptor::Open(folder_, O_RDONLY).value_or(Descriptor());
  const absl::Time deadline = absl::Now() + kMaxWaitForLock;
  while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(1));
  }
  Reload();
  state_.set_version(kVersion);
  if (state_.installation().empty()) state_.set_installation(NewInstallationId());
  change(state_);
  unwritten_ =
      folder_.empty() || !WriteFile(folder_ / "state", state_.SerializeAsString(), 0600).ok();
  // A program that is being started holds a copy of the descriptor for a moment.
  flock(folder.get(), LOCK_UN);
  return state_;
}

}  // namespace racehive
