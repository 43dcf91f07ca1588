#include "agent/process_status.h"

#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/files.h"

namespace racehive {
namespace {

// From linux/pidfd.h, which the toolchain's headers are too old to have.
struct PidfdInfo {
  uint64_t mask;
  uint64_t cgroup;
  uint32_t ids[11];
  int32_t wait_status;
};
constexpr auto kPidfdGetInfo = _IOWR(0xff, 11, PidfdInfo);
constexpr uint64_t kPidfdInfoExit = 1 << 3;

std::optional<absl::Duration> ReadClock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return absl::DurationFromTimespec(time);
}

// A file that cannot be read gives empty text.
std::vector<std::string> ReadOfEachThread(pid_t pid, std::string_view name) {
  std::vector<std::string> texts;
  std::error_code error;
  std::filesystem::directory_iterator task(absl::StrCat("/proc/", pid, "/task"), error);
  for (; !error && task != std::filesystem::directory_iterator(); task.increment(error)) {
    texts.push_back(ReadFile(task->path() / name).value_or(""));
  }
  return texts;
}

// `call` is the text of /proc/PID/task/TID/syscall: the call's number and then its arguments.
bool WaitsForever(const std::string& call) {
  const std::vector<std::string> words = absl::StrSplit(call, ' ');
  int number = 0;
  uint32_t operation = 0;
  if (words.size() < 5 || !absl::SimpleAtoi(words[0], &number)) return false;
  if (number == SYS_wait4 || number == SYS_waitid) return true;
  if (number != SYS_futex || !absl::SimpleHexAtoi(words[2], &operation)) return false;
  operation &= FUTEX_CMD_MASK;
  return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
          operation == FUTEX_LOCK_PI) &&
         words[4] == "0x0";
}

}  // namespace

ProcessHandle::ProcessHandle(pid_t pid)
    : pid_(pid), descriptor_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {}

std::optional<absl::Duration> ProcessHandle::CpuTime() const {
  pollfd ended = {.fd = descriptor_.get(), .events = POLLIN};
  clockid_t clock = 0;
  if (pid_ <= 0 || poll(&ended, 1, 0) > 0 || clock_getcpuclockid(pid_, &clock) != 0) {
    return std::nullopt;
  }
  return ReadClock(clock);
}

std::optional<int> ProcessHandle::WaitStatus() const {
  // In this order, since the first knows only zombies and the second only what has been reaped.
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid_, "/stat")).value_or("");
  PidfdInfo info = {.mask = kPidfdInfoExit};
  if (ioctl(descriptor_.get(), kPidfdGetInfo, &info) == 0 && (info.mask & kPidfdInfoExit) != 0) {
    return info.wait_status;
  }
  // proc_pid_stat(5): the state is field 3, after the name, and the status is field 52.
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  int status = 0;
  if (fields.size() < 50 || fields[0] != "Z" || !absl::SimpleAtoi(fields[49], &status)) return {};
  return status;
}

bool IsCrash(int wait_status) {
  constexpr int kFaults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};
  return WIFSIGNALED(wait_status) && std::ranges::contains(kFaults, WTERMSIG(wait_status));
}

absl::Duration OwnCpuTime() {
  return ReadClock(CLOCK_PROCESS_CPUTIME_ID).value_or(absl::ZeroDuration());
}

std::vector<pid_t> ProcessTree(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (size_t next = 0; next < tree.size(); ++next) {
    for (const std::string& children : ReadOfEachThread(tree[next], "children")) {
      for (const std::string_view word : absl::StrSplit(children, ' ')) {
        if (pid_t child = 0; absl::SimpleAtoi(word, &child)) tree.push_back(child);
      }
    }
  }
  return tree;
}

bool IsStuck(pid_t pid) {
  const std::vector<std::string> calls = ReadOfEachThread(pid, "syscall");
  return !calls.empty() && std::ranges::all_of(calls, WaitsForever);
}

}  // namespace racehive
