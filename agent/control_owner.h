#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "agent/runtime/control_file.h"
#include "base/descriptor.h"

namespace racehive {

// Creates a control file, keeps it mapped, and removes it in the end.
class ControlOwner {
 public:
  // An empty path makes a private file. An existing file is replaced, and never truncated.
  // Removes the private files that this user's killed agents have left.
  static absl::StatusOr<std::unique_ptr<ControlOwner>> Create(const std::filesystem::path& path);
  ~ControlOwner();

  const std::filesystem::path& path() const { return path_; }
  control::File& file() { return *file_; }
  std::span<control::Slot> slots() { return {file_->slots, usable_slots_}; }

  // Makes sure of this many slots, as far as the limit and the file system allow.
  void AllocateSlots(uint32_t count);

 private:
  ControlOwner(std::filesystem::path path, Descriptor descriptor, control::File* file)
      : path_(std::move(path)), descriptor_(std::move(descriptor)), file_(file) {}

  std::filesystem::path path_;
  Descriptor descriptor_;
  control::File* file_;
  uint32_t usable_slots_ = 0;
};

}  // namespace racehive
