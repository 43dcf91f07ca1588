// Calls that start a program or load a library. The C library opens their files itself, so each is
// told where the overlay keeps the file.
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/runtime/system.h"
#include "agent/sim/interpose.h"
#include "agent/sim/overlay.h"

namespace racehive::sim {
namespace {

using overlay::Path;
using overlay::Use;

bool IsProgram(const Path& path) {
  struct stat status{};
  return path.error() == 0 && runtime::SystemCall(SYS_stat, path.get(), &status) == 0 &&
         S_ISREG(status.st_mode) && runtime::SystemCall(SYS_access, path.get(), X_OK) == 0;
}

// Returns what `start` does for the file's real path, or else an errno.
template <typename Start>
int StartFile(const char* file, Start start) {
  const Path path(AT_FDCWD, file, Use::kRead);
  return path.error() != 0 ? path.error() : start(path.get());
}

// The same for a name that may have to be sought in PATH.
template <typename Start>
int StartNamed(const char* name, Start start) {
  if (strchr(name, '/') != nullptr) return StartFile(name, start);
  const char* folders = getenv("PATH");
  if (!overlay::IsOn() || folders == nullptr) return start(name);
  int error = ENOENT;
  for (size_t size = 0;; folders += size + 1) {
    size = strcspn(folders, ":");
    char file[PATH_MAX];
    snprintf(file, sizeof(file), "%.*s%s/%s", static_cast<int>(size), folders, size == 0 ? "." : "",
             name);
    const Path path(AT_FDCWD, file, Use::kRead);
    if (IsProgram(path)) return start(path.get());
    if (path.error() == 0) error = EACCES;
    if (folders[size] == '\0') return error;
  }
}

// Calls `run` with the words that end in a null, and leaves `rest` after that.
template <typename Run>
int WithWords(const char* first, va_list rest, Run run) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** words = static_cast<const char**>(alloca(count * sizeof(char*)));
  words[0] = first;
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(rest, const char*);
  return run(words);
}

}  // namespace

RH_INTERPOSE(int, execve, const char* file, const char** words, char** environment) {
  errno = StartFile(
      file, [&](const char* real) { return RH_REAL(execve)(real, words, environment), errno; });
  return -1;
}

RH_INTERPOSE(int, execvpe, const char* name, const char** words, char** environment) {
  errno = StartNamed(
      name, [&](const char* real) { return RH_REAL(execvpe)(real, words, environment), errno; });
  return -1;
}

RH_INTERPOSE(int, execv, const char* file, const char** words) {
  return Sim_execve(file, words, environ);
}

RH_INTERPOSE(int, execvp, const char* name, const char** words) {
  return Sim_execvpe(name, words, environ);
}

#define RH_LIST_CALL(name, vector, environment)                                             \
  RH_INTERPOSE(int, name, const char* file, const char* first, ...) {                       \
    va_list rest;                                                                           \
    va_start(rest, first);                                                                  \
    const int result = WithWords(                                                           \
        first, rest, [&](const char** words) { return vector(file, words, environment); }); \
    va_end(rest);                                                                           \
    return result;                                                                          \
  }

RH_LIST_CALL(execl, Sim_execve, environ)
RH_LIST_CALL(execlp, Sim_execvpe, environ)
RH_LIST_CALL(execle, Sim_execve, va_arg(rest, char**))

#define RH_SPAWN_CALL(name, find)                                                          \
  RH_INTERPOSE(int, name, pid_t* child, const char* file, void* actions, void* attributes, \
               void* words, void* environment) {                                           \
    return find(file, [&](const char* real) {                                              \
      return RH_REAL_VERSION(name, "GLIBC_2.15")(child, real, actions, attributes, words,  \
                                                 environment);                             \
    });                                                                                    \
  }

RH_SPAWN_CALL(posix_spawn, StartFile)
RH_SPAWN_CALL(posix_spawnp, StartNamed)

// An action only fails when the child takes it.
RH_INTERPOSE(int, posix_spawn_file_actions_addopen, void* actions, int descriptor, const char* file,
             int flags, mode_t mode) {
  const Path path(AT_FDCWD, file, overlay::UseOfOpen(flags));
  return RH_REAL(posix_spawn_file_actions_addopen)(
      actions, descriptor, path.error() == 0 ? path.get() : "", flags, mode);
}

RH_INTERPOSE(int, posix_spawn_file_actions_addchdir_np, void* actions, const char* folder) {
  const Path path(AT_FDCWD, folder, Use::kRead);
  return RH_REAL(posix_spawn_file_actions_addchdir_np)(actions,
                                                       path.error() == 0 ? path.get() : "");
}

RH_INTERPOSE(void*, dlopen, const char* file, int flags) {
  if (file != nullptr && strchr(file, '/') != nullptr && strchr(file, '$') == nullptr) {
    const Path path(AT_FDCWD, file, Use::kRead);
    if (path.error() == 0 && overlay::Holds(path.get())) return RH_REAL(dlopen)(path.get(), flags);
    // Only the loader can set what dlerror returns, so it is given a file that cannot exist.
    if (path.error() != 0 && runtime::SystemCall(SYS_access, file, F_OK) == 0) {
      char removed[PATH_MAX];
      snprintf(removed, sizeof(removed), "/proc/self/removed/%s", file);
      return RH_REAL(dlopen)(removed, flags);
    }
    // From a working folder in the overlay, a relative path leads elsewhere.
    if (path.error() == 0 && file[0] != '/') return RH_REAL(dlopen)(path.get(), flags);
  }
  // The loader finds the caller's run path and $ORIGIN by its return address.
  [[clang::musttail]] return RH_REAL(dlopen)(file, flags);
}

}  // namespace racehive::sim
