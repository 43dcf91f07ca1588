#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace racehive {
namespace {

absl::Status Failure(std::string_view action, const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", path.string()));
}

bool WriteAll(const std::filesystem::path& path, std::string_view contents, mode_t mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (file < 0) return false;
  while (!contents.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file, contents.data(), contents.size()));
    if (written < 0) break;
    contents.remove_prefix(written);
  }
  return close(file) == 0 && contents.empty();
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return Failure("read", path);
  const absl::Cleanup close_file = [file] { close(file); };
  std::string contents;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file, buffer.data(), buffer.size()))) {
    if (count < 0) return Failure("read", path);
    contents.append(buffer.data(), count);
  }
  return contents;
}

absl::Status WriteFile(const std::filesystem::path& path, std::string_view contents, mode_t mode) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    return WriteAll(path, contents, mode) ? absl::OkStatus() : Failure("write", path);
  }
  const std::string draft = absl::StrCat(path.string(), ".", gettid(), ".tmp");
  if (WriteAll(draft, contents, mode) && std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status failure = Failure("write", path);
  unlink(draft.c_str());
  return failure;
}

absl::Status CreatePrivateFolder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  }
  errno = error.value();
  return error ? Failure("create", path) : absl::OkStatus();
}

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "racehive-XXXXXX";
  if (error) return absl::ErrnoToStatus(error.value(), "cannot use the folder that TMPDIR names");
  if (mkdtemp(path.data()) == nullptr) return Failure("create", path);
  return TemporaryFolder(path);
}

TemporaryFolder::TemporaryFolder(TemporaryFolder&& other) noexcept
    : path_(std::exchange(other.path_, {})) {}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace racehive
