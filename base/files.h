#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace racehive {

// Errors name the path and the cause.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Replaces a regular file in one step, so that a reader sees the old contents or the new. Writes
// through to anything else, such as /dev/stdout.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view contents,
                       mode_t mode = 0666);

// Creates the folder, for its owner only, and any parent. One that exists is left as it is.
absl::Status CreatePrivateFolder(const std::filesystem::path& path);

// A private folder that is removed with its contents on destruction.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();

  TemporaryFolder(TemporaryFolder&& other) noexcept;
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace racehive
