#include "cli/overhead/timed_run.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "agent/runtime/control_file.h"
#include "base/descriptor.h"
#include "base/status_macros.h"
#include "base/subprocess.h"

namespace racehive {
namespace {

// The status of a shell that cannot start a command.
constexpr int kNotStarted = 127;

[[noreturn]] void BecomeCommand(const TimedRunOptions& options, int input, int output) {
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (options.control) setenv(control::kPathVariable, options.control->c_str(), /*overwrite=*/1);
  std::fprintf(stderr, "%s\n", std::string(ReplaceProcess(options.command).message()).c_str());
  _exit(kNotStarted);
}

void TickUntilExit(pid_t pid, const std::function<absl::Duration()>& tick) {
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (process.get() < 0) return;
  pollfd ended = {.fd = process.get(), .events = POLLIN};
  for (timespec pause = absl::ToTimespec(absl::Milliseconds(5));
       ppoll(&ended, 1, &pause, nullptr) <= 0;) {
    pause = absl::ToTimespec(tick());
  }
}

}  // namespace

absl::StatusOr<TimedRun> RunTimed(const TimedRunOptions& options) {
  RH_ASSIGN_OR_RETURN(const Descriptor input, Descriptor::Open(options.input, O_RDONLY));
  RH_ASSIGN_OR_RETURN(const Descriptor output,
                      Descriptor::Open(options.output, O_WRONLY | O_CREAT | O_TRUNC));
  const auto start = std::chrono::steady_clock::now();
  // A child of posix_spawn would report our own peak memory as its least.
  const pid_t pid = fork();
  if (pid < 0) return absl::ErrnoToStatus(errno, "cannot start a process");
  if (pid == 0) BecomeCommand(options, input.get(), output.get());
  if (options.tick) TickUntilExit(pid, options.tick);
  int status = 0;
  rusage usage{};
  if (wait4(pid, &status, 0, &usage) < 0) return absl::ErrnoToStatus(errno, "cannot wait");
  return TimedRun{
      .pid = pid,
      .exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
      .cpu = absl::DurationFromTimeval(usage.ru_utime) + absl::DurationFromTimeval(usage.ru_stime),
      .wall = absl::FromChrono(std::chrono::steady_clock::now() - start),
      .memory_mib = static_cast<double>(usage.ru_maxrss) / 1024};
}

}  // namespace racehive
