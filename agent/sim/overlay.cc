#include "agent/sim/overlay.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "agent/runtime/system.h"
#include "agent/sim/record.h"
#include "base/fingerprint.h"

namespace racehive::sim::overlay {
namespace {

using runtime::SystemCall;

constexpr int kMostLinks = 40;
constexpr unsigned kNoReplace = 1;

// A copy, since a program may clear its environment.
char root[256];
constinit std::atomic<bool> root_is_known = false;
constinit std::atomic<uint32_t> listings = 0;

int ErrorOf(int64_t result) { return result < 0 ? static_cast<int>(-result) : 0; }

// A path under the overlay's folder.
class Inner {
 public:
  Inner(const char* part, const char* path) {
    snprintf(text_, sizeof(text_), "%s/%s%s", root, part, path);
  }
  char* get() { return text_; }

 private:
  char text_[PATH_MAX];
};

// Zero if there is nothing.
mode_t ModeAt(const char* path) {
  struct stat status{};
  return SystemCall(SYS_lstat, path, &status) == 0 ? status.st_mode : 0;
}

void MakeParents(char* path) {
  char* slash = strrchr(path, '/');
  if (slash == path) return;
  *slash = '\0';
  if (SystemCall(SYS_mkdir, path, 0700) == -ENOENT) {
    MakeParents(path);
    SystemCall(SYS_mkdir, path, 0700);
  }
  *slash = '/';
}

// Whether the real file is marked as removed. With `mark`, it then is.
bool Gone(const char* path, bool mark = false) {
  char marker[sizeof(root) + 32];
  snprintf(marker, sizeof(marker), "%s/gone/%016lx", root, Fingerprint(path));
  if (mark) {
    MakeParents(marker);
    SystemCall(SYS_mknod, marker, S_IFREG | 0600, 0);
  }
  return ModeAt(marker) != 0;
}

bool IsUnder(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// What is not a file to be kept: the kernel's own trees, and ours.
bool IsExempt(std::string_view path) {
  return IsUnder(path, "/proc") || IsUnder(path, "/sys") || IsUnder(path, root) ||
         (path.starts_with("/dev/") && !IsUnder(path, "/dev/shm"));
}

// One place in the merged view.
struct Entry {
  mode_t mode() const { return upper != 0 ? upper : lower; }

  // Absolute, with no links or dots, and empty for the root.
  char path[PATH_MAX - sizeof(root) - 32];
  mode_t upper;
  mode_t lower;
  bool exempt;
};

void Look(Entry& entry, bool lower_parent) {
  entry.upper = ModeAt(Inner("upper", entry.path).get());
  entry.lower = lower_parent && !Gone(entry.path) ? ModeAt(entry.path) : 0;
}

// Puts `start` before the rest of a path that is still to be walked.
bool Prepend(std::string_view start, char (&todo)[PATH_MAX], const char*& rest) {
  const size_t size = strlen(rest) + 1;
  if (start.size() + 1 + size > sizeof(todo)) return false;
  memmove(todo + start.size() + 1, rest, size);
  memmove(todo, start.data(), start.size());
  todo[start.size()] = '/';
  rest = todo;
  return true;
}

// Leaves the folder's path in `entry.path`.
int FindFolder(int folder, Entry& entry) {
  char link[40] = "/proc/thread-self/cwd";
  if (folder != AT_FDCWD) snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", folder);
  const int64_t size = SystemCall(SYS_readlink, link, entry.path, sizeof(entry.path) - 1);
  if (size < 0) return EBADF;
  entry.path[size] = '\0';
  Disguise(entry.path);
  return 0;
}

// Only the last name may be missing.
int Walk(int folder, const char* path, bool follow, Entry& entry) {
  char todo[PATH_MAX];
  const char* rest = "";
  if (!Prepend(path, todo, rest)) return ENAMETOOLONG;
  if (path[0] != '/') {
    if (const int error = FindFolder(folder, entry)) return error;
    if (!Prepend(entry.path, todo, rest)) return ENAMETOOLONG;
  }
  follow |= std::string_view(path).ends_with('/');
  size_t size = 0;
  const auto restart = [&] { entry.path[size = 0] = '\0', entry.upper = 0, entry.lower = S_IFDIR; };
  entry.exempt = false;
  restart();
  for (int links = 0; *(rest += strspn(rest, "/")) != '\0';) {
    const std::string_view name(rest, strcspn(rest, "/"));
    rest += name.size();
    if (!S_ISDIR(entry.mode())) return entry.mode() == 0 ? ENOENT : ENOTDIR;
    if (name == ".") continue;
    if (name == "..") {
      const size_t parent = std::string_view(entry.path, size).rfind('/');
      if (size != 0 && !Prepend({entry.path, parent}, todo, rest)) return ENAMETOOLONG;
      restart();
      continue;
    }
    if (size + name.size() + 2 > sizeof(entry.path)) return ENAMETOOLONG;
    const size_t parent = size;
    size += snprintf(entry.path + size, name.size() + 2, "/%.*s", static_cast<int>(name.size()),
                     name.data());
    if (IsExempt(entry.path)) return entry.exempt = true, 0;
    Look(entry, S_ISDIR(entry.lower));
    const bool last = rest[strspn(rest, "/")] == '\0';
    if (!S_ISLNK(entry.mode()) || (last && !follow)) continue;
    Inner target("upper", entry.path);
    const int64_t length = SystemCall(SYS_readlink, entry.upper != 0 ? target.get() : entry.path,
                                      target.get(), PATH_MAX);
    if (length <= 0 || ++links > kMostLinks) return ELOOP;
    if (!Prepend({target.get(), static_cast<size_t>(length)}, todo, rest) ||
        (todo[0] != '/' && !Prepend({entry.path, parent}, todo, rest))) {
      return ENAMETOOLONG;
    }
    restart();
  }
  return 0;
}

int CopyUp(Entry& entry, bool with_contents) {
  Inner copy("upper", entry.path);
  MakeParents(copy.get());
  if (entry.upper != 0 || entry.lower == 0) return 0;
  entry.upper = entry.lower;
  if (S_ISDIR(entry.lower)) return ErrorOf(SystemCall(SYS_mkdir, copy.get(), 0700));
  if (S_ISLNK(entry.lower)) {
    char target[PATH_MAX] = {};
    SystemCall(SYS_readlink, entry.path, target, sizeof(target) - 1);
    return ErrorOf(SystemCall(SYS_symlink, target, copy.get()));
  }
  if (!S_ISREG(entry.lower)) return EXDEV;
  const int64_t from = with_contents ? SystemCall(SYS_open, entry.path, O_RDONLY | O_CLOEXEC) : 0;
  if (from < 0) return ErrorOf(from);
  const int64_t to = SystemCall(SYS_open, copy.get(), O_WRONLY | O_CREAT | O_CLOEXEC, entry.lower);
  int64_t result = with_contents ? to : std::min<int64_t>(to, 0);
  while (result > 0) result = SystemCall(SYS_sendfile, to, from, nullptr, INT_MAX);
  SystemCall(SYS_fchmod, to, entry.lower);
  if (with_contents) SystemCall(SYS_close, from);
  SystemCall(SYS_close, to);
  return ErrorOf(result);
}

// Calls `visit(name, type)` for what the real folder at `path` holds.
template <typename Visit>
void ForEachName(const char* path, Visit visit) {
  const int64_t folder = SystemCall(SYS_open, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) char names[1024];
  for (int64_t size = 0; (size = SystemCall(SYS_getdents64, folder, names, sizeof(names))) > 0;) {
    for (const char* next = names; next < names + size;) {
      const auto& found = *reinterpret_cast<const dirent64*>(next);
      next += found.d_reclen;
      const std::string_view name = found.d_name;
      if (name != "." && name != "..") visit(found.d_name, found.d_type);
    }
  }
  SystemCall(SYS_close, folder);
}

template <typename Visit>
void ForEachMergedName(Entry& entry, Visit visit) {
  if (entry.upper != 0) ForEachName(Inner("upper", entry.path).get(), visit);
  if (!S_ISDIR(entry.lower)) return;
  const size_t size = strlen(entry.path);
  ForEachName(size != 0 ? entry.path : "/", [&](const char* name, uint8_t type) {
    snprintf(entry.path + size, sizeof(entry.path) - size, "/%s", name);
    const bool gone = Gone(entry.path);
    entry.path[size] = '\0';
    if (!gone) visit(name, type);
  });
}

// A folder of empty stand-ins. Whatever is then opened through it leads back to the merged view.
void MakeListing(Entry& entry, char (&path)[PATH_MAX]) {
  snprintf(path, sizeof(path), "%s/list/%ld-%u%s/", root, SystemCall(SYS_getpid), ++listings,
           entry.path);
  MakeParents(path);
  const int64_t folder = SystemCall(SYS_open, path, O_PATH | O_CLOEXEC);
  ForEachMergedName(entry, [&](const char* name, uint8_t type) {
    if (type == DT_DIR) {
      SystemCall(SYS_mkdirat, folder, name, 0700);
    } else if (type == DT_LNK) {
      SystemCall(SYS_symlinkat, name, folder, name);
    } else {
      SystemCall(SYS_mknodat, folder, name, S_IFREG | 0600, 0);
    }
  });
  SystemCall(SYS_close, folder);
}

bool IsEmptyFolder(Entry& entry) {
  bool empty = true;
  ForEachMergedName(entry, [&](const char*, uint8_t) { empty = false; });
  return empty;
}

// The program may do in the overlay only what it could have done for real.
int CheckParentIsWritable(Entry& entry) {
  char* slash = strrchr(entry.path, '/');
  if (slash == nullptr) return EBUSY;
  *slash = '\0';
  const int error = ErrorOf(SystemCall(SYS_access, slash != entry.path ? entry.path : "/", W_OK));
  *slash = '/';
  return error == EACCES || error == EROFS ? error : 0;
}

void HideLower(const Entry& entry) {
  if (entry.lower == 0) return;
  // A folder is listed from the overlay only if it has a part there.
  MakeParents(Inner("upper", entry.path).get());
  Gone(entry.path, /*mark=*/true);
}

int Prepare(Entry& entry, Use use) {
  if (entry.mode() == 0) {
    if (use <= Use::kChange) return ENOENT;
    if (const int error = CheckParentIsWritable(entry)) return error;
    return entry.upper = S_IFREG, CopyUp(entry, false);
  }
  if (use == Use::kCreate) return EEXIST;
  const bool is_file = S_ISREG(entry.mode()) || S_ISDIR(entry.mode()) || S_ISLNK(entry.mode());
  return use <= Use::kList || !is_file ? 0 : CopyUp(entry, use != Use::kReplace);
}

}  // namespace

Use UseOfOpen(int flags) {
  if ((flags & O_TMPFILE) == O_TMPFILE) return Use::kChange;
  if ((flags & O_CREAT) != 0) {
    return (flags & O_EXCL) != 0    ? Use::kCreate
           : (flags & O_TRUNC) != 0 ? Use::kReplace
                                    : Use::kChangeOrCreate;
  }
  if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0) return Use::kChange;
  return (flags & O_PATH) != 0 ? Use::kRead : Use::kList;
}

bool Holds(const char* real_path) { return IsOn() && IsUnder(real_path, root); }

bool IsOn() {
  if (!root_is_known.load(std::memory_order_acquire)) {
    if (const char* named = getenv(kOverlayVariable)) snprintf(root, sizeof(root), "%s", named);
    root_is_known.store(true, std::memory_order_release);
  }
  return root[0] != '\0';
}

Path::Path(int folder, const char* path, Use use, bool follow) : result_(path) {
  if (!IsOn() || path == nullptr) return;
  if (use <= Use::kList && (path[0] == '\0' || ModeAt(root) == 0)) return;
  if (path[0] == '\0' && folder == AT_FDCWD) return;
  Entry entry;
  error_ = Walk(folder, path, follow, entry);
  if (error_ != 0 || entry.exempt) return;
  error_ = Prepare(entry, use);
  result_ = text_;
  const bool merged = S_ISDIR(entry.lower) && (entry.upper != 0 || entry.path[0] == '\0');
  if (use == Use::kList && merged) {
    MakeListing(entry, text_);
  } else if (entry.upper != 0 && !(merged && use == Use::kRead)) {
    snprintf(text_, sizeof(text_), "%s/upper%s", root, entry.path);
  } else {
    snprintf(text_, sizeof(text_), "%s", entry.path[0] != '\0' ? entry.path : "/");
  }
}

SocketAddress::SocketAddress(const sockaddr* address, socklen_t size, Use use)
    : address_(address), size_(size) {
  constexpr size_t kStart = offsetof(sockaddr_un, sun_path);
  if (!IsOn() || size <= kStart || size > sizeof(mapped_) || address->sa_family != AF_UNIX ||
      address->sa_data[0] == '\0') {
    return;
  }
  char given[sizeof(mapped_)] = {};
  memcpy(given, reinterpret_cast<const char*>(address) + kStart, size - kStart);
  const Path path(AT_FDCWD, given, use);
  error_ = path.error();
  if (error_ != 0 || !IsUnder(path.get(), root)) return;
  // The overlay's path may be too long for an address.
  char* name = strrchr(const_cast<char*>(path.get()), '/');
  *name++ = '\0';
  folder_ = static_cast<int>(SystemCall(SYS_open, path.get(), O_PATH | O_CLOEXEC));
  mapped_.sun_family = AF_UNIX;
  snprintf(mapped_.sun_path, sizeof(mapped_.sun_path), "/proc/self/fd/%d/%s", folder_, name);
  address_ = reinterpret_cast<const sockaddr*>(&mapped_);
  size_ = sizeof(mapped_);
}

SocketAddress::~SocketAddress() {
  if (folder_ >= 0) SystemCall(SYS_close, folder_);
}

int Remove(int folder, const char* path, bool is_folder) {
  const int flags = is_folder ? AT_REMOVEDIR : 0;
  Entry entry;
  const bool overlaid = IsOn() && path[0] != '\0';
  if (const int error = overlaid ? Walk(folder, path, false, entry) : 0) return error;
  if (!overlaid || entry.exempt) return ErrorOf(SystemCall(SYS_unlinkat, folder, path, flags));
  if (entry.mode() == 0) return ENOENT;
  if (S_ISDIR(entry.mode()) != is_folder) return is_folder ? ENOTDIR : EISDIR;
  if (is_folder && !IsEmptyFolder(entry)) return ENOTEMPTY;
  if (const int error = CheckParentIsWritable(entry)) return error;
  HideLower(entry);
  if (entry.upper == 0) return 0;
  return ErrorOf(SystemCall(SYS_unlinkat, AT_FDCWD, Inner("upper", entry.path).get(), flags));
}

int Rename(int old_folder, const char* old_path, int new_folder, const char* new_path,
           unsigned flags) {
  if (!IsOn()) {
    return ErrorOf(SystemCall(SYS_renameat2, old_folder, old_path, new_folder, new_path, flags));
  }
  Entry from;
  Entry to;
  if (old_path[0] == '\0' || new_path[0] == '\0') return ENOENT;
  if (const int error = Walk(old_folder, old_path, false, from)) return error;
  if (const int error = Walk(new_folder, new_path, false, to)) return error;
  // As between file systems: callers then copy.
  if (from.exempt || to.exempt || S_ISDIR(from.lower)) return EXDEV;
  if ((flags & ~kNoReplace) != 0) return EINVAL;
  if (from.mode() == 0) return ENOENT;
  if (to.mode() != 0) {
    if (flags == kNoReplace) return EEXIST;
    if (strcmp(from.path, to.path) == 0) return 0;
    if (S_ISDIR(to.mode()) != S_ISDIR(from.mode())) return S_ISDIR(to.mode()) ? EISDIR : ENOTDIR;
    if (S_ISDIR(to.mode()) && !IsEmptyFolder(to)) return ENOTEMPTY;
  }
  if (const int error = CopyUp(from, true)) return error;
  Inner target("upper", to.path);
  MakeParents(target.get());
  const int error = ErrorOf(SystemCall(SYS_rename, Inner("upper", from.path).get(), target.get()));
  if (error == 0) {
    HideLower(from);
    HideLower(to);
  }
  return error;
}

void Disguise(char* path) {
  if (!IsOn() || !IsUnder(path, root)) return;
  const char* rest = path + strlen(root);
  if (IsUnder(rest, "/upper")) {
    rest += strlen("/upper");
  } else if (std::string_view(rest).starts_with("/list/")) {
    rest += strlen("/list/");
    rest += strcspn(rest, "/");
  } else {
    return;
  }
  if (*rest == '\0') rest = "/";
  memmove(path, rest, strlen(rest) + 1);
}

}  // namespace racehive::sim::overlay
