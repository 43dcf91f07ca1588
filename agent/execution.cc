#include "agent/execution.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "agent/process_status.h"
#include "agent/runtime/control_file.h"
#include "base/status_macros.h"
#include "base/word_pointers.h"

namespace racehive {
namespace {

constexpr int kEndingSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr int kOtherSignals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
constexpr absl::Duration kLookEvery = absl::Milliseconds(100);

absl::StatusOr<pid_t> Spawn(const ExecutionOptions& options, const Session& session,
                            const sigset_t& mask) {
  if (options.command.empty()) return absl::InvalidArgumentError("no command is given after --");
  const std::vector<char*> arguments = Pointers(options.command);

  const std::string prefix = absl::StrCat(control::kPathVariable, "=");
  std::string setting = prefix + session.control_path().string();
  std::vector<char*> environment = {setting.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(prefix)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!options.output.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, options.output.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", options.command[0]));
  return pid;
}

// As the first process of a container, the agent also inherits every orphan.
std::optional<int> Reap(pid_t command) {
  std::optional<int> result;
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(getpid() == 1 ? -1 : command, &status, WNOHANG)) > 0;) {
    if (pid == command) result = status;
  }
  return result;
}

ExitKind KindOf(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status) == 0 ? EXIT_CLEAN : EXIT_FAILED;
  return IsCrash(wait_status) ? EXIT_CRASH : EXIT_FAILED;
}

class HangWatch {
 public:
  HangWatch(const ExecutionOptions& options, pid_t command)
      : options_(options), command_(command) {}

  bool HasHung(absl::Duration elapsed) {
    if (options_.kill_after && elapsed > *options_.kill_after) return true;
    if (!options_.kill_if_stuck_for || elapsed < next_look_) return false;
    next_look_ = elapsed + kLookEvery;
    const std::vector<pid_t> processes = ProcessTree(command_);
    const bool stuck = absl::c_all_of(processes, IsStuck);
    absl::Duration cpu;
    for (const pid_t pid : processes)
      cpu += ProcessHandle(pid).CpuTime().value_or(absl::ZeroDuration());
    if (!stuck || cpu != last_cpu_) last_moved_ = elapsed;
    last_cpu_ = cpu;
    return elapsed - last_moved_ >= *options_.kill_if_stuck_for;
  }

 private:
  const ExecutionOptions& options_;
  pid_t command_;
  absl::Duration next_look_ = kLookEvery;
  absl::Duration last_moved_;
  absl::Duration last_cpu_;
};

}  // namespace

absl::StatusOr<ExecutionResult> Execute(const ExecutionOptions& options, Session& session) {
  sigset_t watched;
  sigset_t original;
  sigemptyset(&watched);
  for (const int number : kEndingSignals) sigaddset(&watched, number);
  for (const int number : kOtherSignals) sigaddset(&watched, number);
  pthread_sigmask(SIG_BLOCK, &watched, &original);
  const absl::Cleanup unblock = [&] { pthread_sigmask(SIG_SETMASK, &original, nullptr); };
  // If it were ignored, the kernel would throw away the exit status.
  signal(SIGCHLD, SIG_DFL);

  const auto start = std::chrono::steady_clock::now();
  RH_ASSIGN_OR_RETURN(const pid_t pid, Spawn(options, session, original));
  ExecutionResult result = {.exit = {.pid = pid}};
  HangWatch watch(options, pid);
  bool hung = false;
  std::optional<int> status;
  // The first tick comes soon, so that an agent learns early which build it is serving.
  absl::Duration wait = absl::Milliseconds(5);
  while (!status) {
    const timespec timeout = absl::ToTimespec(wait);
    siginfo_t received{};
    const int number = sigtimedwait(&watched, &received, &timeout);
    if (absl::c_linear_search(kEndingSignals, number)) result.interrupted_by = number;
    // The terminal sends its signals to the program as well, but a hang-up to the leader alone.
    const bool only_ours =
        received.si_code != SI_KERNEL || (number == SIGHUP && getsid(0) == getpid());
    if (number > 0 && number != SIGCHLD && only_ours) kill(pid, number);
    status = Reap(pid);
    result.elapsed = absl::FromChrono(std::chrono::steady_clock::now() - start);
    if (status) break;
    wait = session.Tick();
    if (options.on_tick) options.on_tick();
    if (!hung && watch.HasHung(result.elapsed)) {
      hung = true;
      for (const pid_t member : ProcessTree(pid)) kill(member, SIGKILL);
    }
  }
  result.wait_status = *status;
  result.exit.kind = hung && WIFSIGNALED(*status) ? EXIT_HANG : KindOf(*status);
  return result;
}

}  // namespace racehive
