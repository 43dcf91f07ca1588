#include "agent/control_owner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

constexpr off_t kSlotsOffset = offsetof(control::File, slots);
constexpr char kPrivateFolder[] = "/dev/shm";
constexpr char kPrivateName[] = "racehive-control";

absl::Status Failure(std::string_view action, std::string_view path) {
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot ", action, " the control file ", path));
}

// Anyone can make a folder in /dev/shm, and could then swap the files in it.
absl::Status PrepareFolder(const std::filesystem::path& folder) {
  RH_RETURN_IF_ERROR(CreatePrivateFolder(folder));
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid()) {
    return absl::PermissionDeniedError(absl::StrCat(folder.string(), " is not a folder of yours"));
  }
  return absl::OkStatus();
}

// An owner locks its file before it gives it a size, and holds the lock for life. So a file with a
// size and no lock is one whose owner was killed.
void RemoveAbandonedFiles() {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(kPrivateFolder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().stem() != kPrivateName) continue;
    const auto file = Descriptor::Open(entry->path(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    struct stat status{};
    if (file.ok() && fstat(file->get(), &status) == 0 && status.st_uid == geteuid() &&
        status.st_size != 0 && flock(file->get(), LOCK_EX | LOCK_NB) == 0) {
      unlink(entry->path().c_str());
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<ControlOwner>> ControlOwner::Create(
    const std::filesystem::path& path) {
  if (!path.empty())
    RH_RETURN_IF_ERROR(PrepareFolder(std::filesystem::absolute(path).parent_path()));
  RemoveAbandonedFiles();
  std::string name = path.empty() ? std::filesystem::path(kPrivateFolder) / kPrivateName : path;
  name += ".XXXXXX";
  Descriptor descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (descriptor.get() < 0) return Failure("create", name);
  absl::Cleanup remove = [&] { unlink(name.c_str()); };
  if (flock(descriptor.get(), LOCK_EX) != 0 ||
      ftruncate(descriptor.get(), sizeof(control::File)) != 0 ||
      fallocate(descriptor.get(), 0, 0, kSlotsOffset) != 0) {
    return Failure("allocate", name);
  }
  void* address =
      mmap(nullptr, sizeof(control::File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.get(), 0);
  if (address == MAP_FAILED) return Failure("map", name);
  auto* file = static_cast<control::File*>(address);
  file->header.magic = control::kMagic;
  // Zero is what a site that has seen no trial holds.
  file->header.trial.store(1);
  std::unique_ptr<ControlOwner> owner(new ControlOwner(
      path.empty() ? std::filesystem::path(name) : path, std::move(descriptor), file));
  owner->AllocateSlots(2);
  if (owner->slots().empty()) return Failure("allocate", name);
  if (!path.empty() && rename(name.c_str(), path.c_str()) != 0)
    return Failure("create", path.string());
  std::move(remove).Cancel();
  return owner;
}

ControlOwner::~ControlOwner() {
  // Programs that outlive the agent do no more work.
  file_->header.allowed_ticks.store(0);
  file_->header.allowed_pause_micros.store(0);
  struct stat ours{};
  struct stat named{};
  if (fstat(descriptor_.get(), &ours) == 0 && lstat(path_.c_str(), &named) == 0 &&
      ours.st_ino == named.st_ino) {
    unlink(path_.c_str());
  }
  munmap(file_, sizeof(control::File));
}

void ControlOwner::AllocateSlots(uint32_t count) {
  constexpr off_t kSlotSize = sizeof(control::Slot);
  while (usable_slots_ < std::min(count, control::kSlots) &&
         fallocate(descriptor_.get(), 0, kSlotsOffset + usable_slots_ * kSlotSize, kSlotSize) ==
             0) {
    ++usable_slots_;
  }
  file_->header.usable_slots.store(usable_slots_);
}

}  // namespace racehive
