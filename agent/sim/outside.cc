#include "agent/sim/outside.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/scheduler.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

bool has_peer = false;
bool has_listener = false;

bool ReadTaskFile(const Thread& thread, const char* name, std::span<char> text) {
  snprintf(text.data(), text.size(), "/proc/self/task/%d/%s", thread.kernel_id.load(), name);
  const int64_t descriptor = SystemCall(SYS_openat, AT_FDCWD, text.data(), O_RDONLY | O_CLOEXEC);
  const int64_t size = SystemCall(SYS_read, descriptor, text.data(), text.size() - 1);
  SystemCall(SYS_close, descriptor);
  text[std::max<int64_t>(size, 0)] = '\0';
  return size > 0;
}

bool HasChildren() {
  siginfo_t child{};
  return SystemCall(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0;
}

bool HasForeignThreads() {
  // The folder has two links of its own, and one for each thread, the watchdog included.
  size_t expected = 3 + LiveThreads().size();
  // The first thread is listed even once it has ended, and so is the caller.
  if (LiveThreads().front()->number != 1) ++expected;
  if (Running()->pending.kind == Kind::kEnd && Running()->number != 1) ++expected;
  struct stat tasks{};
  return SystemCall(SYS_stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink > expected;
}

bool IsAway(const Thread* thread) { return thread->pending.kind == Kind::kUnmodelled; }

bool WaitsForKernel(const Thread* thread) {
  const Kind kind = thread->pending.kind;
  return (kind >= Kind::kReceive && kind <= Kind::kSignalWait) || IsAway(thread);
}

bool UsesStandardStream(const Thread* thread) {
  KernelWait wait{};
  if (IsAway(thread)) {
    return IsAsleep(*thread, wait) && wait.number == SYS_read &&
           wait.first_argument == STDIN_FILENO;
  }
  const Kind kind = thread->pending.kind;
  return kind >= Kind::kReceive && kind <= Kind::kPoll && thread->pending.object <= STDERR_FILENO;
}

}  // namespace

void NoteOutsider() { has_peer = true; }
void NoteListener() { has_listener = true; }
bool HasOutsiders() { return has_peer || HasChildren() || HasForeignThreads(); }

bool AwaitsOutside(bool hurried) {
  if (std::ranges::none_of(LiveThreads(), WaitsForKernel)) return !hurried && HasOutsiders();
  if (has_peer || HasChildren()) return true;
  return !hurried &&
         (std::ranges::any_of(LiveThreads(), UsesStandardStream) || HasForeignThreads());
}

int64_t PatienceMicros() {
  constexpr int64_t kSecond = 1'000'000;
  if (std::ranges::none_of(LiveThreads(), WaitsForKernel)) return 0;
  // Data between the program's own sockets can be held up in the kernel for a fifth of a second.
  return IsAnyAway() || has_listener ? 5 * kSecond : kSecond / 2;
}

bool IsAnyAway() { return std::ranges::any_of(LiveThreads(), IsAway); }

bool HasComeBack(const Thread& thread) {
  const int64_t limit = runtime::NowMicros() + 1'000'000;
  KernelWait wait{};
  while (thread.phase.load() == Phase::kAway && !IsAsleep(thread, wait) &&
         runtime::NowMicros() < limit) {
    runtime::SleepMicros(20);
  }
  return thread.phase.load() != Phase::kAway;
}

bool IsAsleep(const Thread& thread, KernelWait& wait) {
  char text[256];
  // Waiting for a disk, and being stopped by a debugger, are other states.
  if (!ReadTaskFile(thread, "stat", text)) return false;
  const char* name_end = strrchr(text, ')');
  if (name_end == nullptr || name_end[2] != 'S') return false;
  // The number, six arguments, the stack pointer and the program counter.
  if (!ReadTaskFile(thread, "syscall", text) || text[0] < '0' || text[0] > '9') return false;
  uint64_t fields[9];
  char* next = text;
  for (uint64_t& field : fields) field = strtoull(next, &next, 0);
  wait = {fields[0], fields[1], fields[7], fields[8]};
  return true;
}

}  // namespace racehive::sim
