// Sends every call that names a file through the overlay.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <atomic>
#include <span>
#include <string_view>

#include "agent/runtime/system.h"
#include "agent/sim/interpose.h"
#include "agent/sim/overlay.h"
#include "base/fingerprint.h"

namespace racehive::sim {
namespace {

using overlay::Path;
using overlay::Use;
using overlay::UseOfOpen;

bool Follows(int flags) { return (flags & AT_SYMLINK_NOFOLLOW) == 0; }

// Makes `call` with the real path, or fails as the C library would.
template <typename Call>
auto Through(const Path& path, Call call) -> decltype(call("")) {
  if (path.error() == 0) return call(path.get());
  errno = path.error();
  if constexpr (std::is_pointer_v<decltype(call(""))>) {
    return nullptr;
  } else {
    return -1;
  }
}

Use UseOfMode(std::string_view mode) {
  mode = mode.substr(0, mode.find(','));
  if (mode.starts_with('r')) return mode.contains('+') ? Use::kChange : Use::kRead;
  if (mode.contains('x')) return Use::kCreate;
  return mode.starts_with('w') ? Use::kReplace : Use::kChangeOrCreate;
}

// Fills in the six Xs, the same way in every run, until `create` finds a free name.
template <typename Create>
int CreateUnique(char* pattern, int suffix, Create create) {
  static constinit std::atomic<uint64_t> names = 0;
  const std::string_view text = pattern;
  if (suffix < 0 || text.size() < suffix + size_t{6} ||
      !text.substr(0, text.size() - suffix).ends_with("XXXXXX")) {
    return Finish(EINVAL);
  }
  while (true) {
    for (char& letter : std::span(pattern + text.size() - suffix - 6, 6)) {
      letter = static_cast<char>('a' + Mix(++names) % 26);
    }
    if (const int result = create(); result >= 0 || errno != EEXIST) return result;
  }
}

}  // namespace

// A function whose `path` argument goes through the overlay, and whose others pass as they are.
#define RH_PATH_CALL(result, name, parameters, arguments, ...)                                    \
  RH_INTERPOSE(result, name, RH_UNWRAP parameters) {                                              \
    return Through(Path(__VA_ARGS__), [&](const char* path) { return RH_REAL(name) arguments; }); \
  }

RH_PATH_CALL(int, openat, (int folder, const char* path, int flags, mode_t mode),
             (folder, path, flags, mode), folder, path, UseOfOpen(flags),
             (flags & (O_NOFOLLOW | O_EXCL)) == 0)
RH_ALIAS(openat, openat64);
RH_ALIAS(openat, __openat_2);
RH_ALIAS(openat, __openat64_2);

RH_INTERPOSE(int, open, const char* path, int flags, mode_t mode) {
  return Sim_openat(AT_FDCWD, path, flags, mode);
}
RH_ALIAS(open, open64);
RH_ALIAS(open, __open_2);
RH_ALIAS(open, __open64_2);

RH_INTERPOSE(int, creat, const char* path, mode_t mode) {
  return Sim_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
RH_ALIAS(creat, creat64);

RH_PATH_CALL(FILE*, fopen, (const char* path, const char* mode), (path, mode), AT_FDCWD, path,
             UseOfMode(mode))
RH_ALIAS(fopen, fopen64);
RH_PATH_CALL(FILE*, freopen, (const char* path, const char* mode, FILE* stream),
             (path, mode, stream), AT_FDCWD, path, UseOfMode(mode))
RH_ALIAS(freopen, freopen64);
RH_PATH_CALL(void*, opendir, (const char* path), (path), AT_FDCWD, path, Use::kList)
RH_PATH_CALL(int, scandir, (const char* path, void* list, void* keep, void* compare),
             (path, list, keep, compare), AT_FDCWD, path, Use::kList)
RH_ALIAS(scandir, scandir64);

RH_PATH_CALL(int, stat, (const char* path, void* status), (path, status), AT_FDCWD, path,
             Use::kRead)
RH_ALIAS(stat, stat64);
RH_PATH_CALL(int, lstat, (const char* path, void* status), (path, status), AT_FDCWD, path,
             Use::kRead, false)
RH_ALIAS(lstat, lstat64);
RH_PATH_CALL(int, fstatat, (int folder, const char* path, void* status, int flags),
             (folder, path, status, flags), folder, path, Use::kRead, Follows(flags))
RH_ALIAS(fstatat, fstatat64);
// What those three were before glibc 2.33.
RH_PATH_CALL(int, __xstat, (int version, const char* path, void* status), (version, path, status),
             AT_FDCWD, path, Use::kRead)
RH_ALIAS(__xstat, __xstat64);
RH_PATH_CALL(int, __lxstat, (int version, const char* path, void* status), (version, path, status),
             AT_FDCWD, path, Use::kRead, false)
RH_ALIAS(__lxstat, __lxstat64);
RH_PATH_CALL(int, __fxstatat, (int version, int folder, const char* path, void* status, int flags),
             (version, folder, path, status, flags), folder, path, Use::kRead, Follows(flags))
RH_ALIAS(__fxstatat, __fxstatat64);
RH_PATH_CALL(int, statx, (int folder, const char* path, int flags, unsigned mask, void* status),
             (folder, path, flags, mask, status), folder, path, Use::kRead, Follows(flags))
RH_PATH_CALL(int, statvfs, (const char* path, void* status), (path, status), AT_FDCWD, path,
             Use::kRead)
RH_ALIAS(statvfs, statvfs64);
RH_PATH_CALL(int, access, (const char* path, int mode), (path, mode), AT_FDCWD, path, Use::kRead)
RH_PATH_CALL(int, faccessat, (int folder, const char* path, int mode, int flags),
             (folder, path, mode, flags), folder, path, Use::kRead, Follows(flags))
RH_PATH_CALL(ssize_t, readlinkat, (int folder, const char* path, char* target, size_t size),
             (folder, path, target, size), folder, path, Use::kRead, false)
RH_PATH_CALL(int, chdir, (const char* path), (path), AT_FDCWD, path, Use::kRead)

RH_PATH_CALL(int, mkdirat, (int folder, const char* path, mode_t mode), (folder, path, mode),
             folder, path, Use::kCreate, false)
RH_PATH_CALL(int, mkfifo, (const char* path, mode_t mode), (path, mode), AT_FDCWD, path,
             Use::kCreate, false)
RH_PATH_CALL(int, symlinkat, (const char* target, int folder, const char* path),
             (target, folder, path), folder, path, Use::kCreate, false)
RH_PATH_CALL(int, truncate, (const char* path, off_t size), (path, size), AT_FDCWD, path,
             Use::kChange)
RH_ALIAS(truncate, truncate64);
RH_PATH_CALL(int, fchmodat, (int folder, const char* path, mode_t mode, int flags),
             (folder, path, mode, flags), folder, path, Use::kChange, Follows(flags))
RH_PATH_CALL(int, fchownat, (int folder, const char* path, uid_t user, gid_t group, int flags),
             (folder, path, user, group, flags), folder, path, Use::kChange, Follows(flags))
RH_PATH_CALL(int, utimensat, (int folder, const char* path, void* times, int flags),
             (folder, path, times, flags), folder, path, Use::kChange, Follows(flags))
RH_PATH_CALL(int, utimes, (const char* path, void* times), (path, times), AT_FDCWD, path,
             Use::kChange)
RH_PATH_CALL(int, utime, (const char* path, void* times), (path, times), AT_FDCWD, path,
             Use::kChange)
RH_PATH_CALL(int, setxattr, (const char* path, char* name, void* value, size_t size, int flags),
             (path, name, value, size, flags), AT_FDCWD, path, Use::kChange)

RH_INTERPOSE(int, glob, const char* pattern, int flags, void* on_error, glob_t* found) {
  const auto real = RH_REAL_VERSION(glob, "GLIBC_2.27");
  if (found == nullptr || (flags & GLOB_ALTDIRFUNC) != 0)
    return real(pattern, flags, on_error, found);
  found->gl_opendir = Sim_opendir;
  found->gl_readdir = [](void* folder) { return readdir(static_cast<DIR*>(folder)); };
  found->gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
  found->gl_stat = [](const char* path, struct stat* status) { return Sim_stat(path, status); };
  found->gl_lstat = [](const char* path, struct stat* status) { return Sim_lstat(path, status); };
  const int result = real(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
  found->gl_flags &= ~GLOB_ALTDIRFUNC;
  return result;
}
RH_ALIAS(glob, glob64);

RH_INTERPOSE(ssize_t, readlink, const char* path, char* target, size_t size) {
  return Sim_readlinkat(AT_FDCWD, path, target, size);
}
RH_INTERPOSE(int, mkdir, const char* path, mode_t mode) {
  return Sim_mkdirat(AT_FDCWD, path, mode);
}
RH_INTERPOSE(int, symlink, const char* target, const char* path) {
  return Sim_symlinkat(target, AT_FDCWD, path);
}
RH_INTERPOSE(int, chmod, const char* path, mode_t mode) {
  return Sim_fchmodat(AT_FDCWD, path, mode, 0);
}
RH_INTERPOSE(int, chown, const char* path, uid_t user, gid_t group) {
  return Sim_fchownat(AT_FDCWD, path, user, group, 0);
}
RH_INTERPOSE(int, lchown, const char* path, uid_t user, gid_t group) {
  return Sim_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}

// These change a file even through a descriptor that was opened to read the real one.
#define RH_DESCRIPTOR_CALL(name, by_path, parameters, ...)                                         \
  RH_INTERPOSE(int, name, int descriptor, RH_UNWRAP parameters) {                                  \
    const Path path(descriptor, "", Use::kChange);                                                 \
    if (path.error() == ENOENT || (path.error() == 0 && path.get()[0] == '\0')) {                  \
      return RH_REAL(name)(descriptor, __VA_ARGS__);                                               \
    }                                                                                              \
    return Through(                                                                                \
        path, [&](const char* real) { return RH_REAL(by_path)(AT_FDCWD, real, __VA_ARGS__, 0); }); \
  }

RH_DESCRIPTOR_CALL(fchmod, fchmodat, (mode_t mode), mode)
RH_DESCRIPTOR_CALL(fchown, fchownat, (uid_t user, gid_t group), user, group)
RH_DESCRIPTOR_CALL(futimens, utimensat, (void* times), times)

RH_INTERPOSE(int, linkat, int old_folder, const char* old_path, int folder, const char* path,
             int flags) {
  const Path old(old_folder, old_path, Use::kChange, (flags & AT_SYMLINK_FOLLOW) != 0);
  if (old.error() != 0) return Finish(old.error());
  return Through(Path(folder, path, Use::kCreate, false), [&](const char* real) {
    return RH_REAL(linkat)(old_folder, old.get(), folder, real, flags);
  });
}
RH_INTERPOSE(int, link, const char* old_path, const char* path) {
  return Sim_linkat(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

RH_INTERPOSE(int, unlinkat, int folder, const char* path, int flags) {
  return Finish(overlay::Remove(folder, path, (flags & AT_REMOVEDIR) != 0));
}
RH_INTERPOSE(int, unlink, const char* path) { return Sim_unlinkat(AT_FDCWD, path, 0); }
RH_INTERPOSE(int, rmdir, const char* path) { return Sim_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
RH_INTERPOSE(int, remove, const char* path) {
  const int error = overlay::Remove(AT_FDCWD, path, false);
  return error == EISDIR ? Sim_rmdir(path) : Finish(error);
}

RH_INTERPOSE(int, renameat2, int old_folder, const char* old_path, int folder, const char* path,
             unsigned flags) {
  return Finish(overlay::Rename(old_folder, old_path, folder, path, flags));
}
RH_INTERPOSE(int, renameat, int old_folder, const char* old_path, int folder, const char* path) {
  return Sim_renameat2(old_folder, old_path, folder, path, 0);
}
RH_INTERPOSE(int, rename, const char* old_path, const char* path) {
  return Sim_renameat(AT_FDCWD, old_path, AT_FDCWD, path);
}

RH_INTERPOSE(char*, getcwd, char* path, size_t size) {
  char* result = RH_REAL(getcwd)(path, size);
  if (result != nullptr) overlay::Disguise(result);
  return result;
}

RH_INTERPOSE(char*, realpath, const char* path, char* resolved) {
  char* result = Through(Path(AT_FDCWD, path, Use::kRead), [&](const char* real) {
    return RH_REAL_VERSION(realpath, "GLIBC_2.3")(real, resolved);
  });
  if (result != nullptr) overlay::Disguise(result);
  return result;
}
RH_ALIAS(realpath, __realpath_chk);

RH_INTERPOSE(int, mkostemps, char* pattern, int suffix, int flags) {
  if (!overlay::IsOn()) return RH_REAL(mkostemps)(pattern, suffix, flags);
  flags = (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL;
  return CreateUnique(pattern, suffix, [&] { return Sim_open(pattern, flags, 0600); });
}
RH_ALIAS(mkostemps, mkostemps64);
RH_INTERPOSE(int, mkstemps, char* pattern, int suffix) { return Sim_mkostemps(pattern, suffix, 0); }
RH_ALIAS(mkstemps, mkstemps64);
RH_INTERPOSE(int, mkostemp, char* pattern, int flags) { return Sim_mkostemps(pattern, 0, flags); }
RH_ALIAS(mkostemp, mkostemp64);
RH_INTERPOSE(int, mkstemp, char* pattern) { return Sim_mkostemps(pattern, 0, 0); }
RH_ALIAS(mkstemp, mkstemp64);

RH_INTERPOSE(char*, mkdtemp, char* pattern) {
  if (!overlay::IsOn()) return RH_REAL(mkdtemp)(pattern);
  return CreateUnique(pattern, 0, [&] { return Sim_mkdir(pattern, 0700); }) == 0 ? pattern
                                                                                 : nullptr;
}

RH_INTERPOSE(FILE*, tmpfile) {
  char name[] = "/tmp/tmpfXXXXXX";
  const int descriptor = Sim_mkstemp(name);
  if (descriptor < 0) return nullptr;
  Sim_unlink(name);
  return fdopen(descriptor, "w+");
}
RH_ALIAS(tmpfile, tmpfile64);

RH_INTERPOSE(int, shm_open, const char* name, int flags, mode_t mode) {
  char path[NAME_MAX + 16];
  snprintf(path, sizeof(path), "/dev/shm/%s", name);
  return Sim_open(path, flags | O_NOFOLLOW | O_CLOEXEC, mode);
}

RH_INTERPOSE(int, shm_unlink, const char* name) {
  char path[NAME_MAX + 16];
  snprintf(path, sizeof(path), "/dev/shm/%s", name);
  return Sim_unlink(path);
}

}  // namespace racehive::sim
